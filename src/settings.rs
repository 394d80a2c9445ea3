//! Settings. Each is an environment variable `ND4J_RS_NAME` and a system property `nd4j.rs.name`; the property wins.

use std::path::PathBuf;
use std::sync::OnceLock;

use tracing::level_filters::LevelFilter;

use crate::error::Result;
use crate::{bail, ensure, invalid};

const OPTIONAL_ROUTES: &[&str] = &["branches", "cublas", "cudnn", "cusolver", "split", "winograd"];
const REQUIREMENTS: &[&str] = &["gpu", "cublas", "cudnn", "cusolver"];

#[derive(Clone, Debug)]
pub struct Settings {
    /// A library to use in place of the system's CUDA driver.
    pub driver: Option<PathBuf>,
    /// Folders to search first for NVIDIA's libraries.
    pub cuda_path: Vec<PathBuf>,
    /// NVIDIA libraries, and methods of our own, that must not be used.
    pub disable: Vec<String>,
    /// Those that take all the work that they can, however small.
    pub force: Vec<String>,
    /// What must be usable: its absence is an error, not a reason to take another route.
    pub require: Vec<String>,
    /// Where JavaCPP extracts jars. This follows JavaCPP's own properties.
    pub javacpp_cache: Option<PathBuf>,
    /// Whether device memory is pooled. Without the pool, tools can see an overrun of any one buffer.
    pub cache: bool,
    /// Whether to wait for the GPU after every op.
    pub sync: bool,
    /// Whether work may wait in the command list, to be fused or dropped.
    pub lazy: bool,
    /// Whether memory whose workspace has closed reads as NaN.
    pub poison: bool,
    /// For threads that have not chosen their own.
    pub precision: Precision,
    /// Whether a thread of ours may make the driver's launch calls. `None` leaves it to the number of cores.
    pub launch_thread: Option<bool>,
    /// What goes to standard error. With `None`, the jar's logger decides.
    pub log: Option<LevelFilter>,
    /// Whether GPUs may reach each other's memory directly.
    pub peer_access: bool,
    /// Whether new threads take the GPUs in turn.
    pub spread_threads: bool,
    /// The most memory to take from each GPU.
    pub memory_limit: Option<MemoryLimit>,
    /// Where to write a trace of every op.
    pub profile: Option<PathBuf>,
}

/// How far FLOAT products and convolutions may round. Java's `Precision` has the same order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Precision {
    Float32,
    Tf32,
    Bf16,
}

impl Precision {
    pub const ALL: [Self; 3] = [Self::Float32, Self::Tf32, Self::Bf16];

    pub fn name(self) -> &'static str {
        ["float32", "tf32", "bf16"][self as usize]
    }

    /// Whether factors that are still FLOAT may be rounded to TF32.
    pub fn allows_tf32(self) -> bool {
        self != Self::Float32
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MemoryLimit {
    Bytes(f64),
    Percent(f64),
}

impl MemoryLimit {
    fn parse(text: &str) -> Option<Self> {
        let text = text.to_lowercase();
        let (number, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
        let number = number.parse().ok().filter(|&number: &f64| number > 0.0)?;
        match unit.trim().trim_end_matches('b').trim_end_matches('i') {
            "%" => (number <= 100.0).then_some(Self::Percent(number)),
            unit => {
                let power = ["", "k", "m", "g"].iter().position(|known| *known == unit)?;
                Some(number * 1024f64.powi(power as i32)).filter(|&bytes| bytes >= 1048576.0).map(Self::Bytes)
            }
        }
    }

    /// The limit on a card with `total` bytes.
    pub fn bytes_of(self, total: usize) -> usize {
        match self {
            Self::Bytes(bytes) => total.min(bytes as usize),
            Self::Percent(percent) => (total as f64 * percent / 100.0) as usize,
        }
    }
}

static SETTINGS: OnceLock<Result<Settings>> = OnceLock::new();

/// Reads the settings, unless that has happened. `property` looks up a Java system property.
pub fn load(property: &dyn Fn(&str) -> Option<String>) -> &'static Result<Settings> {
    SETTINGS.get_or_init(|| {
        let settings = Settings::parse(&Source(&|name| {
            property(&format!("nd4j.rs.{}", name.to_lowercase()))
                .or_else(|| std::env::var(format!("ND4J_RS_{name}")).ok())
        }))?;
        Ok(Settings { javacpp_cache: javacpp_cache(property), ..settings })
    })
}

fn javacpp_cache(property: &dyn Fn(&str) -> Option<String>) -> Option<PathBuf> {
    property("org.bytedeco.javacpp.cachedir")
        .or_else(|| property("org.bytedeco.javacpp.cacheDir"))
        .map(PathBuf::from)
        .or_else(|| {
            let home = property("user.home").map(PathBuf::from).or_else(std::env::home_dir)?;
            Some(home.join(".javacpp").join("cache"))
        })
}

/// The settings, or the reason why one of them is not valid.
pub fn get() -> Result<&'static Settings> {
    load(&|_| None).as_ref().map_err(Clone::clone)
}

impl Settings {
    fn parse(source: &Source) -> Result<Self> {
        let sync = source.flag("SYNC", false)?;
        Ok(Self {
            driver: source.text("DRIVER").map(PathBuf::from),
            cuda_path: source.paths("CUDA_PATH"),
            disable: source.choices("DISABLE", OPTIONAL_ROUTES)?,
            force: source.choices("FORCE", OPTIONAL_ROUTES)?,
            require: source.choices("REQUIRE", REQUIREMENTS)?,
            javacpp_cache: None,
            cache: source.flag("CACHE", true)?,
            sync,
            lazy: source.flag("LAZY", true)? && !sync,
            poison: source.flag("POISON", false)?,
            precision: source.precision()?,
            launch_thread: source.text("LAUNCH_THREAD").map(|_| source.flag("LAUNCH_THREAD", true)).transpose()?,
            log: source.level("LOG")?,
            peer_access: source.flag("PEER_ACCESS", true)?,
            spread_threads: source.flag("SPREAD_THREADS", false)?,
            memory_limit: source.memory_limit("MEMORY_LIMIT")?,
            profile: source.text("PROFILE").map(PathBuf::from),
        })
    }

    pub fn is_disabled(&self, library: &str) -> bool {
        self.disable.iter().any(|name| name == library)
    }

    pub fn is_forced(&self, library: &str) -> bool {
        self.force.iter().any(|name| name == library)
    }

    /// Whether `ND4J_RS_REQUIRE` names `gpu` or a library.
    pub fn is_required(&self, what: &str) -> bool {
        self.require.iter().any(|name| name == what)
    }
}

/// Looks up a setting by its name without the prefix.
struct Source<'a>(&'a dyn Fn(&str) -> Option<String>);

impl Source<'_> {
    fn text(&self, name: &str) -> Option<String> {
        (self.0)(name).map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
    }

    fn paths(&self, name: &str) -> Vec<PathBuf> {
        self.text(name).map(|list| std::env::split_paths(&list).collect()).unwrap_or_default()
    }

    fn flag(&self, name: &str, default: bool) -> Result<bool> {
        match self.text(name).map(|value| value.to_lowercase()).as_deref() {
            None => Ok(default),
            Some("1" | "true" | "on" | "yes") => Ok(true),
            Some("0" | "false" | "off" | "no") => Ok(false),
            Some(other) => bail!("ND4J_RS_{name} is \"{other}\". Set it to 1 or 0."),
        }
    }

    fn choices(&self, name: &str, allowed: &[&str]) -> Result<Vec<String>> {
        let list = self.text(name).unwrap_or_default().to_lowercase();
        let chosen: Vec<_> = list.split(',').map(str::trim).filter(|item| !item.is_empty()).collect();
        for item in &chosen {
            ensure!(allowed.contains(item), "ND4J_RS_{name} names \"{item}\". Choose from {}.", allowed.join(", "));
        }
        Ok(chosen.into_iter().map(str::to_owned).collect())
    }

    /// `TF32` is the older setting, and gives way.
    fn precision(&self) -> Result<Precision> {
        let default = if self.flag("TF32", false)? { Precision::Tf32 } else { Precision::Float32 };
        let Some(value) = self.text("PRECISION") else { return Ok(default) };
        let named = Precision::ALL.into_iter().find(|precision| precision.name().eq_ignore_ascii_case(&value));
        let choices = Precision::ALL.map(Precision::name).join(", ");
        named.ok_or_else(|| invalid!("ND4J_RS_PRECISION is \"{value}\". Choose from {choices}."))
    }

    fn memory_limit(&self, name: &str) -> Result<Option<MemoryLimit>> {
        let refuse =
            |value| invalid!("ND4J_RS_{name} is \"{value}\". Give 1M or more, such as 512M or 8G, or a share: 50%.");
        self.text(name).map(|value| MemoryLimit::parse(&value).ok_or_else(|| refuse(value))).transpose()
    }

    fn level(&self, name: &str) -> Result<Option<LevelFilter>> {
        let refuse =
            |value| invalid!("ND4J_RS_{name} is \"{value}\". Choose from off, error, warn, info, debug, trace.");
        self.text(name).map(|value| value.parse().map_err(|_| refuse(value))).transpose()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(name: &str, value: &str) -> Result<Settings> {
        Settings::parse(&Source(&|asked| (asked == name).then(|| value.to_owned())))
    }

    #[test]
    fn lists_ignore_case_and_spaces() {
        let settings = parse("DISABLE", "cuBLAS, cudnn").unwrap();
        assert!(settings.is_disabled("cublas") && settings.is_disabled("cudnn") && !settings.is_disabled("cusolver"));
    }

    #[test]
    fn the_gpu_can_be_required_but_not_disabled() {
        let settings = parse("REQUIRE", "gpu,cudnn").unwrap();
        assert!(settings.is_required("gpu") && settings.is_required("cudnn") && !settings.is_required("cublas"));
        assert!(parse("DISABLE", "gpu").is_err());
    }

    #[test]
    fn the_cache_is_where_javacpp_puts_it() {
        let with = |key: &str| javacpp_cache(&|asked| (asked == key).then(|| "/given".to_owned())).unwrap();
        assert_eq!(with("org.bytedeco.javacpp.cachedir"), PathBuf::from("/given"));
        assert_eq!(with("user.home"), PathBuf::from("/given/.javacpp/cache"));
    }

    #[test]
    fn a_bad_value_is_named_with_the_choices() {
        let message = parse("DISABLE", "cublass").unwrap_err().to_string();
        assert_eq!(
            message,
            "ND4J_RS_DISABLE names \"cublass\". Choose from branches, cublas, cudnn, cusolver, split, winograd."
        );
        assert_eq!(parse("SYNC", "2").unwrap_err().to_string(), "ND4J_RS_SYNC is \"2\". Set it to 1 or 0.");
    }

    #[test]
    fn either_setting_names_the_precision() {
        let precision = |name, value| parse(name, value).map(|settings| settings.precision);
        assert_eq!(precision("PRECISION", "BF16").unwrap(), Precision::Bf16);
        assert_eq!(precision("TF32", "1").unwrap(), Precision::Tf32);
        assert_eq!(precision("TF32", "0").unwrap(), Precision::Float32);
        let message = precision("PRECISION", "fp16").unwrap_err().to_string();
        assert_eq!(message, "ND4J_RS_PRECISION is \"fp16\". Choose from float32, tf32, bf16.");
    }

    #[test]
    fn a_memory_limit_is_a_size_or_a_share() {
        let bytes = |text| MemoryLimit::parse(text).map(|limit| limit.bytes_of(4 << 30));
        assert_eq!(["512M", "1.5 GiB", "25%", "99G"].map(bytes), [512 << 20, 3 << 29, 1 << 30, 4 << 30].map(Some));
        assert_eq!(["0.5", "101%", "-1G", "8 lots", "G"].map(bytes), [None; 5]);
    }
}
