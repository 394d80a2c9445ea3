//! The doctor without a JVM. It loads the library that is beside it, so it examines the very file that Java would get.

use std::env;
use std::error::Error;
use std::process::ExitCode;

use libloading::{Library, library_filename};

const USAGE: &str = "Usage: nd4j-rs-doctor [--json]\nExits with 0 if ND4J will run on the GPU, and with 1 if not.";

fn main() -> ExitCode {
    let as_json = match Vec::from_iter(env::args_os().skip(1)).as_slice() {
        [] => false,
        [flag] if flag == "--json" => true,
        [flag] if flag == "--help" => {
            println!("{USAGE}");
            return ExitCode::SUCCESS;
        }
        _ => {
            eprintln!("{USAGE}");
            return ExitCode::from(2);
        }
    };
    let will_run = examine(as_json).unwrap_or_else(|error| {
        eprintln!("The library beside this program does not load: {}", error.source().unwrap_or(&*error));
        false
    });
    ExitCode::from(u8::from(!will_run))
}

fn examine(as_json: bool) -> Result<bool, Box<dyn Error>> {
    let path = env::current_exe()?.with_file_name(library_filename("jnind4jcuda"));
    // SAFETY: the library is ours, exports the function with this signature, and stays loaded.
    unsafe {
        let library = Box::leak(Box::new(Library::new(&path)?));
        Ok(library.get::<extern "C" fn(bool) -> bool>("nd4j_rs_doctor")?(as_json))
    }
}
