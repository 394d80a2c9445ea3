//! TensorFlow's lists of arrays. SameDiff runs all of these itself, in Java.

use crate::ops::framework::{Refused, ops};

ops! {
    "create_list" | "TensorArrayCreateV3" | "tensorarraycreatev3" | "TensorArrayV3" | "tensorarrayv3":
        -2 -> 2, ints -2 => Refused;
    "clone_list" | "TensorArrayIdentityV3" | "tensorarrayidentityv3": 1 -> 1          => Refused;
    "delete_list":                                                   -2 -> 1, ints -2 => Refused;
    "gather_list" | "TensorArrayGatherV3" | "tensorarraygatherv3":    2 -> 1, ints -2 => Refused;
    "pick_list":                                                      1 -> 1, ints -2 => Refused;
    "read_list" | "TensorArrayReadV3" | "tensorarrayreadv3":          1 -> 1          => Refused;
    "scatter_list" | "TensorArrayScatterV3" | "tensorarrayscatterv3": 1 -> 1, ints -2 => Refused;
    "size_list" | "TensorArraySizeV3" | "tensorarraysizev3":          1 -> 1          => Refused;
    "split_list" | "TensorArraySplitV3" | "tensorarraysplitv3":       2 -> 1, ints -2 => Refused;
    "stack_list" | "TensorArrayConcatV3" | "tensorarrayconcatv3":     1 -> 1          => Refused;
    "unstack_list":                                                   1 -> 1          => Refused;
    "write_list" | "TensorArrayWriteV3" | "tensorarraywritev3":       2 -> 1, ints -2 => Refused;
}
