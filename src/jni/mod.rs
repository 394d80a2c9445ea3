//! The JVM edge. Only this layer knows JNI.
//!
//! Each native is one line of a table in `natives`. Its Rust types give both its JNI descriptor and its marshalling,
//! and it runs inside the one guard. `JNI_OnLoad` registers the tables.

mod address_lookup;
mod arrays;
mod collector;
mod column_major;
mod declare;
mod env;
mod guard;
mod handle;
mod jvm;
mod load;
mod logging;
mod marshal;
mod natives;
mod pointer;
mod slots;
mod span;
mod young_collection;
