//! Shape buffers and TAD packs, under ND4J's names.

use tandem_base::{Order, ShapeInfo};
use tandem_memory::Device;
use tandem_runtime::buffers::count;
use tandem_runtime::handles::TAD_PACKS;
use tandem_runtime::signature;
use tandem_runtime::tad_packs::{self, Part};

use crate::prelude::*;

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_shapeBuffer<'l>(
    env: EnvUnowned<'l>,
    _: JClass,
    shape: JLongArray,
    strides: JLongArray,
    dtype: jint,
    f_order: jboolean,
) -> JLongArray<'l> {
    with_env(env, |env| {
        let order = if f_order { Order::F } else { Order::C };
        let (shape, strides) = (read_longs(env, &shape)?, read_longs(env, &strides)?);
        new_longs(
            env,
            &ShapeInfo::new(&shape, &strides, DType::from_code(dtype.into())?, order)?.to_words(),
        )
    })
}

/// Checks shape info. Gives it in its usual form, followed by its dtype's code.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_parseShapeBuffer<'l>(
    env: EnvUnowned<'l>,
    _: JClass,
    words: JLongArray,
) -> JLongArray<'l> {
    with_env(env, |env| {
        let info = ShapeInfo::parse(&read_longs(env, &words)?)?;
        new_longs(env, &[info.to_words(), vec![info.dtype.code().into()]].concat())
    })
}

/// Throws unless the layout stays inside `elements` elements.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_checkLayout(
    env: EnvUnowned,
    _: JClass,
    layout: JLongArray,
    elements: jlong,
) {
    with_env(env, |env| {
        signature::parse_layout(&read_longs(env, &layout)?)?
            .span(count(elements, "elements")?)
            .map(drop)
    })
}

/// A new handle to the pack of `parent` along `dims`.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_tadOnlyShapeInfo(
    env: EnvUnowned,
    _: JClass,
    parent: JLongArray,
    dims: JLongArray,
) -> jlong {
    with_env(env, |env| {
        tad_packs::register(ShapeInfo::parse(&read_longs(env, &parent)?)?, &read_longs(env, &dims)?)
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_getNumberOfTads(
    env: EnvUnowned,
    _: JClass,
    pack: jlong,
) -> jlong {
    guard(env, || Ok(TAD_PACKS.pin(pack)?.0.count() as jlong))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_getPrimaryShapeInfo<'l>(
    env: EnvUnowned<'l>,
    _: JClass,
    pack: jlong,
) -> JLongArray<'l> {
    with_env(env, |env| new_longs(env, &TAD_PACKS.pin(pack)?.0.shape_info))
}

/// Fills `offsets` with those of the sub-tensors from the `first` on.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_getPrimaryOffsets(
    env: EnvUnowned,
    _: JClass,
    pack: jlong,
    first: jlong,
    offsets: JLongArray,
) {
    with_env(env, |env| {
        const CHUNK: usize = 4096;
        let (pack, length) = (TAD_PACKS.pin(pack)?, offsets.len(env).checked()?);
        let mut all = pack.0.offsets(first, length)?;
        (0..length).step_by(CHUNK).try_for_each(|start| {
            offsets
                .set_region(env, start as jint, &all.by_ref().take(CHUNK).collect::<Vec<_>>())
                .checked()
        })
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_getSpecialShapeInfo(
    env: EnvUnowned,
    _: JClass,
    pack: jlong,
    device: jint,
) -> jlong {
    guard(env, || TAD_PACKS.pin(pack)?.0.special(Part::ShapeInfo, Device::from_id(device.into())?))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_getSpecialOffsets(
    env: EnvUnowned,
    _: JClass,
    pack: jlong,
    device: jint,
) -> jlong {
    guard(env, || TAD_PACKS.pin(pack)?.0.special(Part::Offsets, Device::from_id(device.into())?))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_clearTadCache(env: EnvUnowned, _: JClass) {
    guard(env, || {
        tad_packs::clear_cache();
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_clearTadPackRegistry(
    env: EnvUnowned,
    _: JClass,
) {
    guard(env, || {
        tad_packs::clear_registry();
        Ok(())
    })
}
