//! A buffer's two sides. Loom does not see the elements, so each model checks what both sides read
//! once the race is over.

use std::ptr::NonNull;
use std::sync::Arc;

use tandem_base::DType;
use tandem_loom_memory::Device::Cpu;
use tandem_loom_memory::{
    Access, Block, Device, Hold, HoldKind, InteropDataBuffer, Scratchpad, Side, Space,
};
use tandem_loom_slots::{Mark, ThreadLock};
use tandem_loom_std::model::{explore, race};

use crate::{DEVICE, Watched, Witness, block, without_leaks};

type Buffer = Arc<InteropDataBuffer>;

/// Four zeros, which are current on `sides`.
fn zeros(sides: &[Device]) -> Buffer {
    let pad = Scratchpad { space: sides[0].space(), budget: None };
    let buffer = pad.buffer(pad.zeros(DType::U8, 4).unwrap());
    sides.iter().for_each(|&device| drop(read(&buffer, device)));
    buffer
}

fn read(buffer: &Buffer, device: Device) -> Vec<u8> {
    buffer.claim(device, Access::Read).unwrap().bytes(0, 4).unwrap().to_vec()
}

/// A kernel that sets the host's or the device's half, and lets others run in the middle.
fn write_half(buffer: &Buffer, device: Device) {
    let mut claim = buffer.claim(device, Access::Overwrite(2)).unwrap();
    fill_slowly(claim.bytes_mut(2 * Side::of(device) as usize, 2).unwrap());
    claim.commit();
}

fn fill_slowly(half: &mut [u8]) {
    half[0] = 1;
    loom::thread::yield_now();
    half[1] = 1;
}

/// As a small op does, which takes a claim only if it must.
fn write_under_a_lock(buffer: &Buffer) {
    write_under(ThreadLock::watching(Mark::of(1), [Mark::NONE; 2]), buffer);
}

fn write_under(lock: ThreadLock, buffer: &Buffer) {
    if let Some(half) = buffer.borrow_to_write(&lock, Mark::of(1), 0, 2) {
        return fill_slowly(half.into_bytes());
    }
    drop(lock);
    write_on_host(buffer);
}

fn write_on_host(buffer: &Buffer) {
    write_half(buffer, Cpu);
}

fn write_on_device(buffer: &Buffer) {
    write_half(buffer, DEVICE);
}

/// Races two threads from one state, and checks both sides.
fn ends_as(sides: &[Device], threads: [fn(&Buffer); 2], expected: [u8; 4]) {
    without_leaks(|| {
        let buffer = race(zeros(sides), threads);
        assert_eq!([read(&buffer, Cpu), read(&buffer, DEVICE)], [expected; 2]);
    });
}

/// Explores `ends_as` with the host current, the device current, and both.
macro_rules! from_each_state {
    ($threads:expr, $expected:expr) => {
        explore(|| ends_as(&[Cpu], $threads, $expected));
        explore(|| ends_as(&[DEVICE], $threads, $expected));
        explore(|| ends_as(&[Cpu, DEVICE], $threads, $expected));
    };
}

#[test]
fn a_copy_to_the_device_hides_no_write_on_the_host() {
    from_each_state!([write_on_host, |buffer| drop(read(buffer, DEVICE))], [1, 1, 0, 0]);
}

#[test]
fn the_device_hides_no_write_under_a_lock() {
    explore(|| ends_as(&[Cpu], [write_under_a_lock, |b| drop(read(b, DEVICE))], [1, 1, 0, 0]));
    explore(|| ends_as(&[Cpu], [write_under_a_lock, write_on_device], [1; 4]));
}

#[test]
fn no_write_is_lost_under_a_lock_that_names_no_handle() {
    fn write(buffer: &Buffer) {
        write_under(ThreadLock::watching_all(true), buffer);
    }
    explore(|| ends_as(&[Cpu], [write, |b| drop(read(b, DEVICE))], [1, 1, 0, 0]));
    explore(|| ends_as(&[Cpu], [write, |b| drop(b.expand(100))], [1, 1, 0, 0]));
}

#[test]
fn a_buffer_that_becomes_constant_has_the_same_elements_on_both_sides() {
    fn write(buffer: &Buffer) {
        let lock = ThreadLock::watching(Mark::of(1), [Mark::NONE; 2]);
        if let Some(half) = buffer.borrow_to_write(&lock, Mark::of(1), 0, 2) {
            fill_slowly(half.into_bytes());
        }
    }
    fn freeze(buffer: &Buffer) {
        buffer.make_constant().unwrap();
        read(buffer, DEVICE);
    }
    explore(|| {
        without_leaks(|| {
            let buffer = race(zeros(&[Cpu]), [write, freeze]);
            assert_eq!(read(&buffer, Cpu), read(&buffer, DEVICE));
        });
    });
}

#[test]
fn expanding_loses_no_write_under_a_lock() {
    explore(|| ends_as(&[Cpu], [write_under_a_lock, |b| drop(b.expand(100))], [1, 1, 0, 0]));
}

#[test]
fn a_copy_to_the_host_hides_no_write_on_the_device() {
    fn peek(buffer: &Buffer) {
        assert_eq!(read(buffer, Cpu)[0], 0);
    }
    from_each_state!([write_on_device, peek], [0, 0, 1, 1]);
}

#[test]
fn writes_on_both_sides_both_last() {
    from_each_state!([write_on_host, write_on_device], [1; 4]);
}

#[test]
fn a_copy_to_the_device_hides_no_write_through_a_lease() {
    fn write(buffer: &Buffer) {
        let lease = Hold::new(buffer, HoldKind::WritableLease).unwrap();
        loom::thread::yield_now();
        // SAFETY: the lease keeps the four elements writable.
        unsafe { lease.address().write_bytes(1, 2) };
    }
    from_each_state!([write, |buffer| buffer.sync(Side::Special).unwrap()], [1, 1, 0, 0]);
}

#[test]
fn expanding_loses_no_write() {
    from_each_state!([write_on_host, |buffer| drop(buffer.expand(100))], [1, 1, 0, 0]);
    from_each_state!([write_on_device, |buffer| drop(buffer.expand(100))], [0, 0, 1, 1]);
}

#[test]
fn leaving_the_device_loses_no_write() {
    from_each_state!([write_on_device, |buffer| drop(buffer.set_device(Cpu))], [0, 0, 1, 1]);
}

#[test]
fn a_block_is_not_replaced_under_a_call() {
    static ELEMENTS: [u8; 4] = [9; 4];
    fn use_elements((buffer, old): &(Buffer, Witness)) {
        let claim = buffer.claim(Cpu, Access::Read).unwrap();
        if claim.bytes(0, 4).unwrap().as_ptr() == ELEMENTS.as_ptr() {
            old.read();
        }
    }
    fn borrow(lock: ThreadLock, (buffer, old): &(Buffer, Witness)) {
        if buffer.borrow(&lock, Mark::of(1), 0, 4).is_some_and(|b| b.as_ptr() == ELEMENTS.as_ptr())
        {
            old.read();
        }
    }
    fn model(user: fn(&(Buffer, Witness))) {
        without_leaks(|| {
            let (keeper, address) = (Box::new(Watched::new(0)), NonNull::from(&ELEMENTS).cast());
            let witness = keeper.0.clone();
            // SAFETY: the elements are a static, and nothing writes them.
            let foreign = unsafe { Block::foreign(Space::Host, address, 4, keeper) };
            let buffer = InteropDataBuffer::adopt(foreign, DType::U8, false).unwrap();
            race((buffer, witness), [user, |(buffer, _)| drop(buffer.set_side(block(4)))]);
        });
    }
    explore(|| model(use_elements));
    explore(|| model(|all| borrow(ThreadLock::watching(Mark::NONE, [Mark::of(1); 2]), all)));
    explore(|| model(|all| borrow(ThreadLock::watching_all(false), all)));
}
