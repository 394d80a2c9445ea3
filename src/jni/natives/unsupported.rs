//! The methods of `NativeOps` that are refused by name.
//!
//! They are exported rather than registered, since a symbol without a descriptor serves every overload.

use crate::error::Error;
use crate::jni::env::Env;
use crate::jni::guard::{Report, guard};

macro_rules! unsupported {
    ($($name:ident)*) => {$(
        unsupported!("Java_org_nd4j_linalg_jcublas_bindings_Nd4jCuda_", $name);
        unsupported!("Java_org_nd4j_nativeblas_Nd4jCuda_", $name);
    )*};
    ($prefix:literal, $name:ident) => {
        const _: () = {
            // The caller removes the undeclared arguments, and ignores the result of a call that throws.
            #[unsafe(export_name = concat!($prefix, stringify!($name)))]
            extern "system" fn refuse(env: Env) -> usize {
                let error = || Err(Error::Unsupported(concat!("NativeOps.", stringify!($name)).to_owned()));
                guard(env, stringify!($name), Report::Exception, error).unwrap_or(0)
            }
        };
    };
}

// The native graph executor.
unsupported! {
    executeFlatGraph getResultWrapperSize getResultWrapperPointer deleteResultWrapper registerGraph unregisterGraph
    executeStoredGraph getVariablesSetSize getVariablesSetStatus getVariable getVariableId getVariableIndex
    getVariableName getVariableShape getVariableBuffer deleteVariablesSet getGraphState deleteGraphState
    execCustomOpWithScope
}

// Nothing in ND4J calls these.
unsupported! {
    execAggregate execAggregateBatch execCustomOp calculateOutputShapes getAllOperations setGraphContextInputArray
    setGraphContextOutputArray createContext memcpyConstantAsync initRandom refreshBuffer reSeedBuffer destroyRandom
    sortCooIndices ravelMultiIndex unravelIndex mmapFile munmapFile deleteIntArray deleteLongArray deletePointerArray
    estimateThreshold createUtf8String getUtf8StringLength getUtf8StringBuffer deleteUtf8String
    getConstantDataBufferSizeOf runLightBenchmarkSuit runFullBenchmarkSuit
}
