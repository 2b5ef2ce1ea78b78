//! Leases and locks.

use std::sync::OnceLock;

use jni::{Env, JValue, jni_sig, jni_str};
use tandem_memory::{Hold, HoldKind};
use tandem_runtime::buffers::pin;
use tandem_runtime::handles::{EXPOSED, HOLDS};

use crate::prelude::*;

#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_holdOpen(
    env: EnvUnowned,
    _: JClass,
    buffer: jlong,
    kind: jint,
) -> jlong {
    guard(env, || HOLDS.insert(Hold::new(&*pin(buffer)?, HoldKind::from_code(kind)?)?))
}

/// The address of element 0 on the held side.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_holdAddress(
    env: EnvUnowned,
    _: JClass,
    hold: jlong,
) -> jlong {
    guard(env, || Ok(HOLDS.pin(hold)?.address() as jlong))
}

/// A handle that keeps the leased memory from reuse.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_holdExpose(
    env: EnvUnowned,
    _: JClass,
    hold: jlong,
) -> jlong {
    guard(env, || EXPOSED.insert(HOLDS.pin(hold)?.share()?))
}

/// A `ByteBuffer` over leased elements. It and its views refer to `anchor`, and Java keeps a handle
/// from `holdExpose` for as long as that.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_holdBytes<'l>(
    env: EnvUnowned<'l>,
    _: JClass,
    hold: jlong,
    dtype: jint,
    offset: jlong,
    elements: jlong,
    anchor: JObject,
) -> JByteBuffer<'l> {
    with_env(env, |env| {
        let hold = HOLDS.pin(hold)?;
        let dtype = DType::from_code(dtype.into())?;
        let range = hold.buffer().byte_range(dtype, offset as usize, elements as usize)?;
        let bytes = range.len();
        ensure!(
            bytes <= i32::MAX as usize,
            State,
            "{bytes} bytes are more than a ByteBuffer holds; lease a part"
        );
        // SAFETY: the range is inside the held block, which the exposed handle keeps.
        let buffer = unsafe { env.new_direct_byte_buffer(hold.address().add(range.start), bytes) };
        buffer.and_then(|buffer| attach(env, &buffer, &anchor).map(|()| buffer)).checked()
    })
}

/// Sets the field in which a direct buffer holds the owner of its memory. JNI has no call for it.
fn attach(
    env: &mut Env<'_>,
    buffer: &JByteBuffer<'_>,
    owner: &JObject<'_>,
) -> jni::errors::Result<()> {
    static FIELD: OnceLock<JFieldID> = OnceLock::new();
    let field = match FIELD.get() {
        Some(&field) => field,
        None => {
            let class = env.get_object_class(buffer)?;
            let field = env.get_field_id(class, jni_str!("att"), jni_sig!("Ljava/lang/Object;"))?;
            *FIELD.get_or_init(|| field)
        }
    };
    // SAFETY: JNI makes all its buffers of one class, whose field takes any object.
    unsafe { env.set_field_unchecked(buffer, field, JValue::Object(owner)) }
}

/// The space and the address of each held block.
#[unsafe(no_mangle)]
extern "system" fn Java_dev_tandem_internal_NativeOps_holdBlocks<'l>(
    env: EnvUnowned<'l>,
    _: JClass,
    hold: jlong,
) -> JLongArray<'l> {
    with_env(env, |env| {
        let blocks = HOLDS.pin(hold)?.blocks().into_iter();
        new_longs(
            env,
            &blocks
                .flat_map(|(space, address)| [space.id().into(), address as jlong])
                .collect::<Vec<_>>(),
        )
    })
}
