//! Searches over tiny real libraries, built with the host's C++ compiler.

mod consistency;
mod faults;
mod fixture;
mod loading;
mod order;
