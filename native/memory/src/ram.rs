//! How much memory this process may have: the machine's, or its container's if that is less.

use std::fs;
use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ram {
    pub total: u64,
    pub available: u64,
}

/// Both figures are `i64::MAX` where the system does not say.
pub fn ram() -> Ram {
    ram_under(Path::new("/"))
}

/// One version of control groups.
struct Cgroup {
    controller: &'static str,
    mount: &'static str,
    limit: &'static str,
    usage: &'static str,
    /// Page cache that the kernel drops before it kills anything.
    reclaimable: &'static str,
}

const VERSIONS: [Cgroup; 2] = [
    Cgroup {
        controller: "",
        mount: "sys/fs/cgroup",
        limit: "memory.max",
        usage: "memory.current",
        reclaimable: "inactive_file",
    },
    Cgroup {
        controller: "memory",
        mount: "sys/fs/cgroup/memory",
        limit: "memory.limit_in_bytes",
        usage: "memory.usage_in_bytes",
        reclaimable: "total_inactive_file",
    },
];

fn ram_under(root: &Path) -> Ram {
    let meminfo = read(&root.join("proc/meminfo"));
    let machine = |key| field(&meminfo, key).map_or(i64::MAX as u64, |kib| kib * 1024);
    let mut ram = Ram { total: machine("MemTotal:"), available: machine("MemAvailable:") };
    for line in read(&root.join("proc/self/cgroup")).lines() {
        let [_, controllers, group] = line.splitn(3, ':').collect::<Vec<_>>()[..] else { continue };
        for version in VERSIONS.iter().filter(|v| controllers.split(',').any(|c| c == v.controller))
        {
            // Any ancestor can hold the tightest limit, and in a container only the root is seen.
            for ancestor in Path::new(group.trim_start_matches('/')).ancestors() {
                version.tighten(&root.join(version.mount).join(ancestor), &mut ram);
            }
        }
    }
    ram
}

impl Cgroup {
    fn tighten(&self, group: &Path, ram: &mut Ram) {
        let number = |name| read(&group.join(name)).trim().parse::<u64>().ok();
        let Some(limit) = number(self.limit).filter(|&limit| limit < 1 << 62) else { return };
        let reclaimable = field(&read(&group.join("memory.stat")), self.reclaimable).unwrap_or(0);
        let used = number(self.usage).unwrap_or(0).saturating_sub(reclaimable);
        ram.total = ram.total.min(limit);
        ram.available = ram.available.min(limit.saturating_sub(used));
    }
}

fn read(path: &Path) -> String {
    fs::read_to_string(path).unwrap_or_default()
}

fn field(text: &str, key: &str) -> Option<u64> {
    text.lines().find_map(|line| {
        let mut words = line.split_whitespace();
        (words.next()? == key).then(|| words.next()?.parse().ok())?
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ram_with(name: &str, files: &[(&str, &str)]) -> Ram {
        let root = std::env::temp_dir().join(format!("tandem-ram-{}-{name}", std::process::id()));
        let meminfo = ("proc/meminfo", "MemTotal: 1000 kB\nMemAvailable: 600 kB\n");
        for (path, text) in files.iter().chain([&meminfo]) {
            fs::create_dir_all(root.join(path).parent().unwrap()).unwrap();
            fs::write(root.join(path), text).unwrap();
        }
        let ram = ram_under(&root);
        fs::remove_dir_all(root).unwrap();
        ram
    }

    #[test]
    fn without_a_container_it_is_the_machines() {
        assert_eq!(ram_with("none", &[]), Ram { total: 1_024_000, available: 614_400 });
    }

    #[test]
    fn version_2_takes_the_tightest_ancestor() {
        let files = [
            ("proc/self/cgroup", "0::/pod/app\n"),
            ("sys/fs/cgroup/pod/app/memory.max", "max\n"),
            ("sys/fs/cgroup/pod/memory.max", "5000\n"),
            ("sys/fs/cgroup/pod/memory.current", "3000\n"),
            ("sys/fs/cgroup/pod/memory.stat", "anon 1\ninactive_file 500\n"),
        ];
        assert_eq!(ram_with("v2", &files), Ram { total: 5000, available: 2500 });
    }

    #[test]
    fn version_1_is_found_at_the_root_of_a_container() {
        let files = [
            ("proc/self/cgroup", "5:cpu,cpuacct:/docker/a\n4:memory:/docker/a\n"),
            ("sys/fs/cgroup/memory/memory.limit_in_bytes", "8000\n"),
            ("sys/fs/cgroup/memory/memory.usage_in_bytes", "1000\n"),
        ];
        assert_eq!(ram_with("v1", &files), Ram { total: 8000, available: 7000 });
    }
}
