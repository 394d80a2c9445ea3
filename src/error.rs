//! The one error type. A message names the op, the values it saw and what would work.

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// The caller's arguments cannot work.
    #[error("{0}")]
    Invalid(String),
    /// The request is valid in ND4J, but this library has nothing that serves it.
    #[error("{0} is not supported by nd4j-cuda-rs")]
    Unsupported(String),
    /// The driver, a GPU or one of NVIDIA's libraries cannot be used.
    #[error("{0}")]
    Unavailable(String),
    #[error("{call} failed with {name} ({code}): {explanation}")]
    Driver { library: Library, call: &'static str, code: i32, name: String, explanation: String },
    #[error("{0}")]
    OutOfMemory(String),
    /// A dry run reached a step that depends on computed values.
    #[error("the result's shape depends on computed values")]
    NeedsValues,
    #[error("internal error in nd4j-cuda-rs, please report it: {0}")]
    Internal(String),
    #[error("{context}: {cause}")]
    Within { context: String, cause: Box<Error> },
}

/// Which of NVIDIA's libraries gave a status. Each numbers them in its own way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Library {
    Driver,
    Cublas,
    Cudnn,
    Cusolver,
}

impl Error {
    /// Prefixes the message with what was being done, usually an op's name.
    pub fn within(self, context: impl Into<String>) -> Self {
        Self::Within { context: context.into(), cause: Box::new(self) }
    }

    /// The error under all prefixes.
    pub fn root(&self) -> &Self {
        match self {
            Self::Within { cause, .. } => cause.root(),
            other => other,
        }
    }
}

/// Makes an [`Error::Invalid`] from a format string.
#[macro_export]
macro_rules! invalid {
    ($($message:tt)+) => { $crate::error::Error::Invalid(format!($($message)+)) };
}

/// Returns an [`Error::Invalid`].
#[macro_export]
macro_rules! bail {
    ($($message:tt)+) => { return Err($crate::invalid!($($message)+)) };
}

/// Returns an [`Error::Invalid`] unless the condition holds.
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {{
        let holds: bool = $condition;
        if !holds {
            $crate::bail!($($message)+);
        }
    }};
}
