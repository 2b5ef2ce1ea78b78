//! CSV as people save it. Each table's values are written out by hand beside its text.

use tandem_base::view::testing::CONTEXT;
use tandem_base::{DType, ErrorKind, Result};
use tandem_io::csv::{self, Labels, Options};
use tandem_io::{Fill, Header, Mapping, Target};

const NAN: f64 = f64::NAN;

#[derive(Default)]
struct Matrix {
    shape: Vec<usize>,
    bytes: Vec<u8>,
}

impl Target for Matrix {
    fn allocate(&mut self, header: &Header, fill: Fill<'_>) -> Result<()> {
        (self.shape, self.bytes) = (header.layout.shape.to_vec(), vec![0xff; header.bytes()]);
        fill(&mut self.bytes)
    }

    fn adopt(&mut self, _: &Header, _: Mapping) -> Result<()> {
        unreachable!("text is not mapped")
    }
}

fn read(text: &str, options: &Options) -> Result<(Matrix, Labels)> {
    let mut matrix = Matrix::default();
    let labels = csv::read(CONTEXT, &mut text.as_bytes(), options, &mut matrix)?;
    Ok((matrix, labels))
}

#[track_caller]
fn check<const N: usize>(text: &str, options: &Options, rows: &[[f64; N]]) -> Labels {
    let (matrix, labels) = read(text, options).unwrap_or_else(|e| panic!("{text:.200?}: {e}"));
    let values: Vec<f64> =
        matrix.bytes.as_chunks().0.iter().map(|&b| f64::from_le_bytes(b)).collect();
    assert_eq!(matrix.shape, [rows.len(), N], "{text:.200?}");
    let same = |(a, b): (&f64, &f64)| a == b || a.is_nan() && b.is_nan();
    assert!(values.iter().zip(rows.as_flattened()).all(same), "{text:.200?}: {values:?}");
    labels
}

#[track_caller]
fn refuses(text: &str, options: &Options, words: &[&str]) {
    let Err(error) = read(text, options) else { panic!("{text:?} was read") };
    assert_eq!(error.kind(), ErrorKind::Format, "{text:?}: {error}");
    assert!(words.iter().all(|word| error.message().contains(word)), "{text:?}: {error}");
}

fn auto() -> Options {
    Options::default()
}

fn strings(words: &[&str]) -> Vec<String> {
    words.iter().map(|&word| word.into()).collect()
}

#[test]
fn reads_one_table_in_every_dialect() {
    for text in [
        "1.5,-2\n3,4e1\n",
        "\u{feff}1.5,-2\r\n3,4e1",
        "1.5,-2\r3,40\r",
        "1.5;-2\n3;40\n",
        "1,5;-2\n3;4,0e1\n",
        "1,5\t-2\n3\t40\n",
        "1.5|-2\n3|40\n",
        "  1.5   -2\n\t3 \t 40  \n",
        "1,5 -2\n3,0 40\n",
        "1.5, -2\n3, +40\n",
        "1.5,\t-2\n3,\t40\n",
        "\"1.5\",\"-2\"\r\n\"3\", \"40\"\r\n",
        "\"1,5\",-2\n3,40\n",
        "1.5,\u{2212}2\n3,\u{a0}40\n",
        "sep=;\n1,5;-2\n3;40\n",
        "\n,\n1.5,-2\n\n  \n3,40\n\n,\n",
        "# one\n1.5,-2 # two, three\n  # four\n3,40\n",
        "Results of run 7\n1.5,-2\n3,40\n",
    ] {
        assert!(check(text, &auto(), &[[1.5, -2.0], [3.0, 40.0]]).names.is_empty(), "{text:?}");
    }
}

#[test]
fn finds_the_header_under_titles() {
    for (text, preamble) in [
        ("x,y\n1,2\n3,4\n", &[][..]),
        ("\"x\" \"y\"\n1 2\n3 4\n", &[]),
        ("x;y;\n1;2;\n3;4;\n", &[]),
        ("x;y\n1;2;\n3;4;\n", &[]),
        ("x;y;\n1;2\n3;4\n", &[]),
        ("# x,y\n1,2\n3,4\n", &["# x,y"]),
        ("Survey,\n,\nx,y\n1,2\n3,4\n", &["Survey,"]),
        ("Survey, by region\n\nx\ty\n1\t2\n3\t4\n", &["Survey, by region"]),
        ("Rate,50\nDate,2024-01-31\n\nx,y\n1,2\n3,4\n", &["Rate,50", "Date,2024-01-31"]),
    ] {
        let labels = check(text, &auto(), &[[1.0, 2.0], [3.0, 4.0]]);
        assert_eq!(labels, Labels { names: strings(&["x", "y"]), preamble: strings(preamble) });
    }
    assert_eq!(check::<2>("x,y\n", &auto(), &[]).names, ["x", "y"]);
    assert_eq!(check("\"a\nb\",\"c\"\"d\"\n1,2\n", &auto(), &[[1.0, 2.0]]).names, ["a\nb", "c\"d"]);
    assert_eq!(check("net weight\n1.5\n2\n", &auto(), &[[1.5], [2.0]]).names, ["net weight"]);
}

#[test]
fn reads_empty_cells_as_nan() {
    check("1,,3\n,5,\n", &auto(), &[[1.0, NAN, 3.0], [NAN, 5.0, NAN]]);
    check("1\t\t3\n4\t5\t6\n", &auto(), &[[1.0, NAN, 3.0], [4.0, 5.0, 6.0]]);
    check("1  \"\" 3\n4 5\t\"\"\n", &auto(), &[[1.0, NAN, 3.0], [4.0, 5.0, NAN]]);
    check("a,b\n1,\n2,\n", &auto(), &[[1.0, NAN], [2.0, NAN]]);
    check("a\n1\n\"\"\nNaN\n-inf\n", &auto(), &[[1.0], [NAN], [NAN], [f64::NEG_INFINITY]]);
    let missing = Options { missing: strings(&["NA", "-999", "#N/A"]), ..auto() };
    check("NA,1\n#N/A,-999\n2,3\n", &missing, &[[NAN, 1.0], [NAN, NAN], [2.0, 3.0]]);
}

#[test]
fn an_empty_row_inside_a_table_needs_the_option() {
    let told = |keep| Options { keep_empty_rows: Some(keep), ..auto() };
    for (text, line) in [
        ("a,b\n1,2\n,\n3,4\n", 3),
        ("1;2\r\n\r\n ; \r\n3;4\r\n", 3),
        ("1\t2\n\t\n3\t4\n", 2),
        ("a b\n1 2\n \n3 4\n", 3),
        ("a,b,\n1,2,\n,,\n3,4,\n", 3),
        ("1,2\n\"\",\"\"\n# note\n3,4\n", 2),
    ] {
        refuses(text, &auto(), &[&format!("line {line} is an empty row"), "withKeepEmptyRows("]);
        check(text, &told(true), &[[1.0, 2.0], [NAN, NAN], [3.0, 4.0]]);
        check(text, &told(false), &[[1.0, 2.0], [3.0, 4.0]]);
        check(text, &Options { max_rows: Some(1), ..auto() }, &[[1.0, 2.0]]);
    }
    for text in ["a,b\n,\n1,2\n", "# of rooms,b\n,\n1,2\n", "a\n\n1\n", "1\n\n2\n"] {
        refuses(text, &auto(), &["line 2 is an empty row"]);
    }
    check("\n# made today\n\n1\n2\n\n", &auto(), &[[1.0], [2.0]]);
    assert_eq!(check("Title,\n,\n1,2\n", &auto(), &[[1.0, 2.0]]).preamble, ["Title,"]);
    check("a\r\r\n1\r\r\n2\r\r\n", &auto(), &[[1.0], [2.0]]);
    check("a\n\n1\n\n", &told(true), &[[NAN], [1.0], [NAN]]);
    check(",\n1,2\n\n,\n", &told(true), &[[NAN, NAN], [1.0, 2.0], [NAN, NAN]]);
    check("Title,\n,\na,b\n1,2\n", &told(true), &[[1.0, 2.0]]);
    refuses("1\n\n2\n", &Options { dtype: Some(DType::I8), ..told(true) }, &["line 2", "no NaN"]);
}

#[test]
fn an_empty_row_is_seen_across_pieces_and_windows() {
    tandem_copy::pool::set_size(2);
    for empty in [1, 200_000, 3_000_000] {
        let text = format!("{}{}", "1,2\n".repeat(65_536), ",\n".repeat(empty));
        assert_eq!(read(&text, &auto()).unwrap().0.shape, [65_536, 2]);
        let message = read(&(text + "3,4\n"), &auto()).err().unwrap().to_string();
        assert!(message.starts_with("line 65537 is an empty row"), "{message}");
    }
}

#[test]
fn an_empty_last_column_without_a_header_needs_the_option() {
    let told = |present| Options { trailing_delimiter: Some(present), ..auto() };
    for text in ["1,2,\n3,4,\n", "1\t2\t\r\n3\t4\t\r\n"] {
        refuses(text, &auto(), &["line 1", "withTrailingDelimiter("]);
        refuses(text, &Options { indices: vec![-1], ..auto() }, &["withTrailingDelimiter("]);
        check(text, &Options { indices: vec![2, 0], ..auto() }, &[[NAN, 1.0], [NAN, 3.0]]);
        check(text, &told(true), &[[1.0, 2.0], [3.0, 4.0]]);
        check(text, &told(false), &[[1.0, 2.0, NAN], [3.0, 4.0, NAN]]);
    }
    assert_eq!(check("a,\n1,\n", &told(false), &[[1.0, NAN]]).names, ["a", ""]);
}

#[test]
fn reads_the_words_of_r_and_pandas() {
    check("a,b\nNA,True\n2.5,FALSE\n", &auto(), &[[NAN, 1.0], [2.5, 0.0]]);
    check("NA,NA\n1,2\n", &auto(), &[[NAN, NAN], [1.0, 2.0]]);
    check("True,False\nFalse,True\n", &auto(), &[[1.0, 0.0], [0.0, 1.0]]);
    check("NaN,inf\n1,2\n", &auto(), &[[NAN, f64::INFINITY], [1.0, 2.0]]);
    let bytes =
        read("True,false\n", &Options { dtype: Some(DType::I8), ..auto() }).unwrap().0.bytes;
    assert_eq!(bytes, [1, 0]);
}

#[test]
fn a_missing_number_is_missing_in_every_spelling() {
    let missing = |words| Options { missing: strings(words), ..auto() };
    check("-999.0,-9.99e2,-999.5\n", &missing(&["-999"]), &[[NAN, NAN, -999.5]]);
    check("-999;-99,90;1,5\n", &missing(&["-999,0", "-99.9"]), &[[NAN, NAN, 1.5]]);
    check("0.0,False\n", &missing(&["0"]), &[[NAN, 0.0]]);
    let whole = Options { dtype: Some(DType::I64), ..missing(&["9007199254740992", "-1"]) };
    assert_eq!(
        read("9007199254740993\n", &whole).unwrap().0.bytes,
        9007199254740993i64.to_le_bytes()
    );
    refuses("-1.0\n", &whole, &["is missing"]);
}

#[test]
fn row_names_of_r_are_a_column_without_a_name() {
    for (text, first) in [
        ("\"x\" \"y\"\n\"7\" 1.5 NA\n\"2\" 3 TRUE\n", 7.0),
        ("\"x\",\"y\"\n\"7\",1.5,NA\n\"2\",3,TRUE\n", 7.0),
        ("\"\";\"x\";\"y\"\n\"7\";1,5;NA\n\"2\";3;TRUE\n", 7.0),
        ("x\ty\n1\t1.5\tNA\n2\t3\tTRUE\n", 1.0),
    ] {
        assert_eq!(
            check(text, &auto(), &[[first, 1.5, NAN], [2.0, 3.0, 1.0]]).names,
            ["", "x", "y"]
        );
        check(text, &Options { names: strings(&["x"]), ..auto() }, &[[1.5], [3.0]]);
    }
    let x = Options { names: strings(&["x"]), ..auto() };
    check("\"x\"\n\"a\" 5\n\"b\" 6\n", &x, &[[5.0], [6.0]]);
    check("x y\n7 5 0\n2 6 0\n", &x, &[[5.0], [6.0]]);
    assert_eq!(check("Some title\n7 5 0\n", &auto(), &[[7.0, 5.0, 0.0]]).preamble, ["Some title"]);
}

#[test]
fn a_header_that_starts_like_a_comment_has_both_names() {
    for (text, names) in [
        ("# of rooms,area\n3,70\n", ["# of rooms", "of rooms"]),
        ("Flats,\n# of rooms,2019\n3,70\n", ["# of rooms", "of rooms"]),
        ("#rooms\tcity\n3\tOslo\n", ["#rooms", "rooms"]),
        ("#;area\n3;70\n", ["#", ""]),
        ("# of rooms\n3\n", ["# of rooms", "of rooms"]),
    ] {
        for name in names {
            let options = Options { names: strings(&[name]), ..auto() };
            assert_eq!(check(text, &options, &[[3.0]]).names, [name]);
        }
    }
    refuses("a,b\n1,2\n", &Options { names: strings(&["# a"]), ..auto() }, &["no column"]);
    let first = Options { header: Some(true), indices: vec![0], ..auto() };
    check("# of rooms,city\n3,Oslo\n4,Rome\n", &first, &[[3.0], [4.0]]);
    refuses("# of rooms,2019\n3,70\n4,80\n", &first, &["line 1 could be a comment"]);
}

#[test]
fn finds_the_table_among_any_number_of_comments() {
    let comments = "# a remark\n".repeat(500_000);
    let text = format!("{comments}x;y\n{comments}1,5;2\n{comments}3;4\n");
    let labels = check(&text, &auto(), &[[1.5, 2.0], [3.0, 4.0]]);
    assert_eq!((labels.names.len(), labels.preamble.len()), (2, 10_000));
    let message = read(&(text + "5;oops\n"), &auto()).err().unwrap().to_string();
    assert!(message.starts_with("line 1500004,"), "{message}");
}

#[test]
fn picks_columns() {
    let text = "id,x,note,y\nRoom 12,1,\"a,\nb\",2\nbob,,,\nal,3,c #4,4\n";
    let rows = [[2.0, 1.0], [NAN, NAN], [4.0, 3.0]];
    assert_eq!(
        check(text, &Options { names: strings(&["y", "x"]), ..auto() }, &rows).names,
        ["y", "x"]
    );
    assert_eq!(check(text, &Options { indices: vec![-1, 1], ..auto() }, &rows).names, ["y", "x"]);
    check("id,2019,2020\nbob,1,2\n", &Options { names: strings(&["2020"]), ..auto() }, &[[2.0]]);
    check(
        "\"x\" \"y\"\n\"a\" 1 2\n\"b\" 3 4\n",
        &Options { names: strings(&["y"]), ..auto() },
        &[[2.0], [4.0]],
    );
    refuses(text, &auto(), &["line 2, column 1 ('id')", "'Room 12'", "withColumns("]);
    refuses(text, &Options { names: strings(&["z"]), ..auto() }, &["'z'", "\"note\""]);
    refuses(text, &Options { indices: vec![4], ..auto() }, &["outside 4 columns"]);
    refuses("a,a\n1,2\n", &Options { names: strings(&["a"]), ..auto() }, &["two columns"]);
    refuses(
        "a,b\nred,1\n#f00,2\n",
        &Options { indices: vec![1], ..auto() },
        &["line 3", "withComment("],
    );
}

#[test]
fn refuses_what_is_doubtful_and_names_the_option() {
    for (text, words) in [
        ("1,2,x\n3,4,5\n6,7,8\n", &["line 1, column 3", "withHeader(true)"][..]),
        ("a,b\nx,2\n3,4\n5,6\n", &["line 2, column 1 ('a')", "'x'"]),
        ("a,b\n1,2\n3,n/a\n", &["line 3, column 2", "withMissing("]),
        ("?,?\n1,2\n", &["line 1, column 1", "withMissing("]),
        ("True,NA\n1,2\n", &["line 1", "withHeader(true)"]),
        ("EU,NA\n1,2\n", &["line 1", "withHeader(true)"]),
        ("1,2\n#N/A,4\n", &["line 2, column 1"]),
        ("a,b\nkg,m\n1,2\n", &["lines 1 and 2", "withSkipLines(2)"]),
        ("a,b\n1,2\n3\n4,5\n", &["line 3 has 1 cells"]),
        ("1,2\n3,4,5\n6,7,8\n", &["line 1 has 2 cells"]),
        ("a,b\n1,5,2,5\n", &["line 1 has 2 cells"]),
        ("a,b\n1,2\nTotal,2\n", &["line 3", "withMaxRows(1)"]),
        ("1,234;2\n3;4\n", &["line 1, column 1", "withDecimal("]),
        ("1.234;2\n3;4\n", &["line 1, column 1", "withThousands("]),
        ("\"1,234\",2\n3,4\n", &["line 1, column 1", "withThousands("]),
        ("1,5;2\n1.234,5;4\n", &["line 2, column 1", "withThousands("]),
        ("price\n1,5\n2,25\n", &["line 2", "withDecimal("]),
        ("1,05\n2,25\n", &["'1,05'", "withDecimal(',')"]),
        (",0,1\n0,0.5,0.25\n", &["line 1", "withHeader(true)"]),
        ("0,1\n0.5,0.25\n", &["line 1", "withHeader(true)"]),
        ("1,9007199254740993\n", &["column 2", "withDType(INT64)"]),
        ("1,1e999\n", &["column 2", "range of float64"]),
        ("1,2\n3,\"4\n5,6\n", &["line 2", "quote"]),
        ("# nothing\n\n", &["no rows"]),
        ("", &["empty file"]),
        ("Dear reader,\nthis is prose.\nGoodbye\n", &["line "]),
    ] {
        refuses(text, &auto(), words);
    }
}

#[test]
fn loses_no_row_that_starts_like_a_comment() {
    for row in ["#NV;7", "#NV;7;", "#WERT!;#NV", "#ЗНАЧ!;", "#¡VALOR!;NA"] {
        for (above, below) in [("", "1;2\n"), ("x;y\n", "1;2\n"), ("x;y\n", ""), ("1;2\n", "")] {
            let line = format!("line {} could be a comment", above.lines().count() + 1);
            refuses(&format!("{above}{row}\n{below}"), &auto(), &[&line]);
        }
    }
    refuses("1;2\n#f00;7\n", &auto(), &["line 2 could be a comment"]);
    refuses("x;y\n#f00;7\n1;2\n", &auto(), &["line 2 could be a comment"]);
    check("#Version 2\n1 2\n", &auto(), &[[1.0, 2.0]]);
    check("#RA,DEC\n1,2\n", &Options { indices: vec![0], ..auto() }, &[[1.0]]);
    refuses("#NV\n1\n2\n", &auto(), &["line 1 could be a comment"]);
    refuses("1\n#NV\n2\n", &auto(), &["line 2 could be a comment"]);
    let second = Options { indices: vec![1], ..auto() };
    refuses("a,b\n#f00,\nred,1\n", &second, &["line 2 could be a comment"]);

    let text = "x;y\n#NV;7\n1;2\n";
    check(text, &Options { comment: Some("#".into()), ..auto() }, &[[1.0, 2.0]]);
    let as_row = Options { comment: Some("".into()), missing: strings(&["#NV"]), ..auto() };
    check(text, &as_row, &[[NAN, 7.0], [1.0, 2.0]]);
    for above in ["#RA;DEC\n", "#3;4\n", "#TODO\n", "#Version;2\nx;y\n", "x;y\n#kg;m\n"] {
        check(&format!("{above}1;2\n"), &auto(), &[[1.0, 2.0]]);
    }
}

#[test]
fn options_settle_each_doubt() {
    check("1,234;2\n", &Options { decimal: Some(b','), ..auto() }, &[[1.234, 2.0]]);
    check("1,234;2\n", &Options { thousands: Some(b','), ..auto() }, &[[1234.0, 2.0]]);
    check("1.234,5;2\n", &Options { thousands: Some(b'.'), ..auto() }, &[[1234.5, 2.0]]);
    check("1\u{202f}234,5;2\n", &Options { thousands: Some(b' '), ..auto() }, &[[1234.5, 2.0]]);
    check("price\n1,05\n2\n", &Options { decimal: Some(b','), ..auto() }, &[[1.05], [2.0]]);
    check("1,05\n", &Options { delimiter: Some(b','), ..auto() }, &[[1.0, 5.0]]);
    check("0,1\n0.5,0.25\n", &Options { header: Some(true), ..auto() }, &[[0.5, 0.25]]);
    check(
        "0,1\n0.5,0.25\n",
        &Options { header: Some(false), ..auto() },
        &[[0.0, 1.0], [0.5, 0.25]],
    );
    check("a,b\nkg,m\n1,2\n", &Options { skip_lines: 2, ..auto() }, &[[1.0, 2.0]]);
    check("a,b\n1,2\nTotal,2\n", &Options { max_rows: Some(1), ..auto() }, &[[1.0, 2.0]]);
    check("% 5\n1,2\n% 6\n", &Options { comment: Some("%".into()), ..auto() }, &[[1.0, 2.0]]);
    refuses("1,23;2\n", &Options { thousands: Some(b','), ..auto() }, &["'1,23'"]);
}

#[test]
fn reads_other_dtypes_exactly() {
    let of = |dtype| Options { dtype: Some(dtype), ..auto() };
    let bytes = |text, dtype| read(text, &of(dtype)).unwrap().0.bytes;
    assert_eq!(bytes("9007199254740993\n", DType::I64), 9007199254740993i64.to_le_bytes());
    assert_eq!(bytes("18446744073709551615\n", DType::U64), [0xff; 8]);
    assert_eq!(bytes("-128,127,2.0,1e2\n", DType::I8), [0x80, 127, 2, 100]);
    assert_eq!(bytes("True,false,1,0\n", DType::Bool), [1, 0, 1, 0]);
    assert_eq!(bytes("1,-2\n", DType::F16), [0x00, 0x3c, 0x00, 0xc0]);
    // Just above the midpoint of two float32 values, and on it once rounded to float64.
    assert_eq!(bytes("1.00000005960464477539062501\n", DType::F32), 0x3f80_0001u32.to_le_bytes());
    refuses("128\n", &of(DType::I8), &["range of int8"]);
    refuses("-1\n", &of(DType::U64), &["range of uint64"]);
    refuses("1.5\n", &of(DType::I32), &["whole"]);
    refuses("1,,2\n", &of(DType::I32), &["column 2", "no NaN"]);
    refuses("70000\n", &of(DType::F16), &["range of float16"]);
}

#[test]
fn keeps_order_and_line_numbers_across_windows() {
    tandem_copy::pool::set_size(2);
    let count = 400_000;
    let rows: Vec<[f64; 2]> = (0..count).map(|i| [f64::from(i), f64::from(i) + 0.5]).collect();
    for (note, end, lines) in [("a", "\r\n", 1), ("a", "\r", 1), ("\"b\n1,2,3\n\"", "\n", 3)] {
        let mut text: String = (0..count).map(|i| format!("{i},{note},{i}.5{end}")).collect();
        let options = Options { indices: vec![0, 2], ..auto() };
        check(&text, &options, &rows);
        text.push_str("1,a,oops\n");
        let message = read(&text, &options).err().unwrap().to_string();
        assert!(message.starts_with(&format!("line {}, column 3", count * lines + 1)), "{message}");
    }
}

#[test]
fn reads_rows_longer_than_a_window() {
    let row = format!("{}7\n", "0.125,".repeat(800_000));
    let (matrix, _) = read(&row.repeat(2), &auto()).unwrap();
    assert_eq!(matrix.shape, [2, 800_001]);
    assert!(matrix.bytes.ends_with(&7f64.to_le_bytes()));
}

/// Any text gives a table or an error, never a panic.
#[test]
fn survives_random_text() {
    let words = [
        "1", "0", "2.5", ",", ",", ";", "\t", " ", "\n", "\n", "\r", "\"", "#", "a", "-", "é", ".",
    ];
    let mut state = 0x9e37_79b9_7f4a_7c15u64;
    let mut next = |bound: usize| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 33) as usize % bound
    };
    for _ in 0..20_000 {
        let text: String = (0..next(24)).map(|_| words[next(words.len())]).collect();
        let options = Options {
            header: [None, Some(true), Some(false)][next(3)],
            delimiter: [None, None, Some(b' '), Some(b',')][next(4)],
            keep_empty_rows: [None, Some(true), Some(false)][next(3)],
            indices: (next(3) == 0).then_some(-1).into_iter().collect(),
            ..auto()
        };
        let outcome = std::panic::catch_unwind(|| read(&text, &options).err().map(|e| e.kind()));
        assert!(matches!(outcome, Ok(None | Some(ErrorKind::Format))), "{text:?} {options:?}");
    }
}
