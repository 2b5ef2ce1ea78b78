//! Settings of the whole library.

use tandem_memory::events;
use tandem_runtime::instruction_sets::select_if_alike;
use tandem_simd::Isa;

use crate::callbacks;
use crate::prelude::*;

/// A hash of all that Java has generated from Rust. Its own signature never changes.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_abiHash(env: EnvUnowned, _: JClass) -> jlong {
    guard(env, || Ok(tandem_ops::abi::hash(env!("TANDEM_EXPORTS"), tandem_io::CONSTANTS)))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_initialize(env: EnvUnowned, _: JClass) {
    with_env(env, |env| callbacks::install(env).checked())
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_version<'l>(
    env: EnvUnowned<'l>,
    _: JClass,
) -> JString<'l> {
    with_env(env, |env| env.new_string(env!("CARGO_PKG_VERSION")).checked())
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_threads(env: EnvUnowned, _: JClass) -> jint {
    guard(env, || Ok(tandem_copy::pool::size() as jint))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_setThreads(
    env: EnvUnowned,
    _: JClass,
    threads: jint,
) {
    guard(env, || {
        let most = tandem_copy::pool::MAX_THREADS;
        ensure!(
            (1..=most as jint).contains(&threads),
            Argument,
            "threads must be from 1 to {most}, not {threads}"
        );
        tandem_copy::pool::set_size(threads as usize);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_setReportsCopies(
    env: EnvUnowned,
    _: JClass,
    reports: jboolean,
) {
    guard(env, || {
        events::set_reports_copies(reports);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_setVerbose(
    env: EnvUnowned,
    _: JClass,
    verbose: jboolean,
) {
    guard(env, || {
        events::set_verbose(verbose);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_instructionSet<'l>(
    env: EnvUnowned<'l>,
    _: JClass,
) -> JString<'l> {
    with_env(env, |env| env.new_string(Isa::current().name()).checked())
}

/// Those that this CPU has, narrowest first, separated by spaces.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_instructionSets<'l>(
    env: EnvUnowned<'l>,
    _: JClass,
) -> JString<'l> {
    with_env(env, |env| env.new_string(available_sets()).checked())
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_selectInstructionSet(
    env: EnvUnowned,
    _: JClass,
    name: JString,
) {
    with_env(env, |env| {
        let name = name.try_to_string(env).checked()?;
        let selected = Isa::available().any(|isa| isa.name() == name && isa.select());
        ensure!(
            selected,
            Argument,
            "this CPU has no instruction set \"{name}\", only: {}",
            available_sets()
        );
        Ok(())
    })
}

/// Before any kernel runs: leaves AVX-512 for AVX2 if their results differ, and gives the op's name
/// then, or else an empty string.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_checkAvx512<'l>(
    env: EnvUnowned<'l>,
    _: JClass,
) -> JString<'l> {
    with_env(env, |env| {
        let is_chosen = Isa::current() == Isa::Avx512;
        let differing = is_chosen.then(|| select_if_alike(Isa::Avx512, Isa::Avx2)).flatten();
        env.new_string(differing.unwrap_or_default()).checked()
    })
}

fn available_sets() -> String {
    Isa::available().map(Isa::name).collect::<Vec<_>>().join(" ")
}
