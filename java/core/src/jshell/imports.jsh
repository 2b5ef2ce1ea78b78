import dev.tandem.*;
import dev.tandem.io.*;
import dev.tandem.linalg.*;
import dev.tandem.memory.*;
import dev.tandem.nn.*;
import dev.tandem.random.*;
import dev.tandem.search.*;
import static dev.tandem.DType.*;
import static dev.tandem.Index.*;
