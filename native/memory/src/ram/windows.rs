//! From the machine's figures, and the limits of the process's job, which is what a container is.

use std::ptr::null_mut;

use windows_sys::Win32::System::JobObjects::{
    JOB_OBJECT_LIMIT_JOB_MEMORY, JOB_OBJECT_LIMIT_PROCESS_MEMORY,
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectExtendedLimitInformation,
    QueryInformationJobObject,
};
use windows_sys::Win32::System::SystemInformation::{GlobalMemoryStatusEx, MEMORYSTATUSEX};

use super::{Ram, UNKNOWN};

pub fn ram() -> Ram {
    let mut status = MEMORYSTATUSEX {
        dwLength: size_of::<MEMORYSTATUSEX>() as u32,
        ullTotalPhys: UNKNOWN,
        ullAvailPhys: UNKNOWN,
        ullAvailPageFile: UNKNOWN,
        ..Default::default()
    };
    // SAFETY: it only fills its argument, whose length is set.
    unsafe { GlobalMemoryStatusEx(&mut status) };
    let total = status.ullTotalPhys.min(job_limit());
    // The second figure is what this process can still commit.
    Ram { total, available: status.ullAvailPhys.min(status.ullAvailPageFile).min(total) }
}

fn job_limit() -> u64 {
    let mut job = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
    let (class, size) = (JobObjectExtendedLimitInformation, size_of_val(&job) as u32);
    // SAFETY: a null handle means this process's job, and the call writes at most `size` bytes.
    // Outside a job it fails, and no flag is set.
    unsafe {
        QueryInformationJobObject(null_mut(), class, (&raw mut job).cast(), size, null_mut())
    };
    [
        (JOB_OBJECT_LIMIT_JOB_MEMORY, job.JobMemoryLimit),
        (JOB_OBJECT_LIMIT_PROCESS_MEMORY, job.ProcessMemoryLimit),
    ]
    .into_iter()
    .filter(|(flag, _)| job.BasicLimitInformation.LimitFlags & flag != 0)
    .fold(UNKNOWN, |least, (_, bytes)| least.min(bytes as u64))
}
