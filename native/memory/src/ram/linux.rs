//! From `/proc` and the control groups.

use std::fs;
use std::path::Path;

use super::{Ram, UNKNOWN};

pub fn ram() -> Ram {
    ram_under(Path::new("/"))
}

/// One version of control groups.
struct Cgroup {
    /// As `/proc/self/cgroup` and the mount's options list it. Version 2 lists none.
    controller: &'static str,
    file_system: &'static str,
    limit: &'static str,
    usage: &'static str,
    /// Page cache that the kernel drops before it kills anything.
    reclaimable: &'static str,
}

const VERSIONS: [Cgroup; 2] = [
    Cgroup {
        controller: "",
        file_system: "cgroup2",
        limit: "memory.max",
        usage: "memory.current",
        reclaimable: "inactive_file",
    },
    Cgroup {
        controller: "memory",
        file_system: "cgroup",
        limit: "memory.limit_in_bytes",
        usage: "memory.usage_in_bytes",
        reclaimable: "total_inactive_file",
    },
];

fn ram_under(root: &Path) -> Ram {
    let [meminfo, groups, mounts] = ["meminfo", "self/cgroup", "self/mountinfo"]
        .map(|name| read(&root.join("proc").join(name)));
    let machine = |key| field(&meminfo, key).map(|kib| kib * 1024);
    let total = machine("MemTotal:").unwrap_or(UNKNOWN);
    let mut ram = Ram { total, available: machine("MemAvailable:").unwrap_or(total) };
    for version in &VERSIONS {
        let Some(group) = version.group_in(&groups) else { continue };
        // A mount shows the groups from its top down. If none shows ours, the top is the
        // container's, as another namespace calls it.
        let below =
            |top: &str| Path::new(group).strip_prefix(top).ok().filter(|g| !g.starts_with(".."));
        let mut own: Vec<_> = mounts.lines().filter_map(|line| version.mount_in(line)).collect();
        if own.iter().any(|(top, _)| below(top).is_some()) {
            own.retain(|(top, _)| below(top).is_some());
        }
        for (top, place) in own {
            // Any ancestor can hold the tightest limit.
            for ancestor in below(&top).unwrap_or(Path::new("")).ancestors() {
                version.tighten(&root.join(place.trim_start_matches('/')).join(ancestor), &mut ram);
            }
        }
    }
    ram
}

impl Cgroup {
    fn is_in(&self, controllers: &str) -> bool {
        controllers.split(',').any(|controller| controller == self.controller)
    }

    fn group_in<'a>(&self, groups: &'a str) -> Option<&'a str> {
        groups.lines().find_map(|line| {
            let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
            self.is_in(controllers).then_some(group)
        })
    }

    /// The group at the top of a mount of this version, and where it is mounted.
    fn mount_in(&self, line: &str) -> Option<(String, String)> {
        let (mount, source) = line.split_once(" - ")?;
        let (file_system, options) = (source.split(' ').next()?, source.rsplit(' ').next()?);
        let is_ours = self.controller.is_empty() || self.is_in(options);
        let mut paths = mount.split(' ').skip(3).map(unescaped);
        (file_system == self.file_system && is_ours).then(|| paths.next().zip(paths.next()))?
    }

    fn tighten(&self, group: &Path, ram: &mut Ram) {
        let number = |name| read(&group.join(name)).trim().parse::<u64>().ok();
        let stat = read(&group.join("memory.stat"));
        // Version 1 also tells the limit of the ancestors that the mount hides.
        let limits = [number(self.limit), field(&stat, "hierarchical_memory_limit")];
        let Some(limit) = limits.into_iter().flatten().min() else { return };
        let reclaimable = field(&stat, self.reclaimable).unwrap_or(0);
        let used = number(self.usage).unwrap_or(0).saturating_sub(reclaimable);
        ram.total = ram.total.min(limit);
        ram.available = ram.available.min(limit.saturating_sub(used));
    }
}

/// `mountinfo` spells blanks and backslashes in octal. The names of systemd's groups have the latter.
fn unescaped(path: &str) -> String {
    path.replace("\\040", " ").replace("\\134", "\\")
}

fn read(path: &Path) -> String {
    // Any mount on the machine may have a name that is not UTF-8.
    String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned()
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
            ("proc/self/mountinfo", "9 1 0:7 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw\n"),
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
            (
                "proc/self/mountinfo",
                "9 1 0:7 /docker/a /sys/fs/cgroup/memory ro - cgroup x rw,memory",
            ),
            ("sys/fs/cgroup/memory/memory.limit_in_bytes", "8000\n"),
            ("sys/fs/cgroup/memory/memory.usage_in_bytes", "1000\n"),
        ];
        assert_eq!(ram_with("v1", &files), Ram { total: 8000, available: 7000 });
    }

    #[test]
    fn a_group_is_found_below_the_top_of_a_mount_anywhere() {
        let files = [
            ("proc/self/cgroup", "4:cpu,memory:/a\\x2db/job\n"),
            (
                "proc/self/mountinfo",
                "9 1 0:7 /a\\134x2db /my\\040groups rw - cgroup x rw,cpu,memory",
            ),
            ("my groups/memory.limit_in_bytes", "9223372036854771712\n"),
            ("my groups/job/memory.limit_in_bytes", "6000\n"),
        ];
        assert_eq!(ram_with("nested", &files), Ram { total: 6000, available: 6000 });
    }

    #[test]
    fn version_1_tells_the_limit_of_a_hidden_ancestor() {
        let files = [
            ("proc/self/cgroup", "4:memory:/task/a\n"),
            ("proc/self/mountinfo", "9 1 0:7 /task/a /cgroup ro - cgroup cgroup rw,memory\n"),
            ("cgroup/memory.limit_in_bytes", "9223372036854771712\n"),
            ("cgroup/memory.stat", "hierarchical_memory_limit 4000\n"),
        ];
        assert_eq!(ram_with("hidden", &files), Ram { total: 4000, available: 4000 });
    }
}
