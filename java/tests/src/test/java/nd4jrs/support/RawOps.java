package nd4jrs.support;

import java.lang.ref.Reference;
import org.bytedeco.javacpp.LongPointer;
import org.nd4j.linalg.api.buffer.DataBuffer;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.jcublas.buffer.BaseCudaDataBuffer;
import org.nd4j.nativeblas.NativeOps;
import org.nd4j.nativeblas.NativeOpsHolder;
import org.nd4j.nativeblas.OpaqueDataBuffer;

/** Calls to the native library that ND4J's executioners cannot make. They do not work on the CPU backend. */
public final class RawOps {
    private RawOps() {}

    /** Runs a boolean broadcast op with extra arguments. */
    public static INDArray broadcastBool(int number, INDArray x, INDArray y, double[] extras, int... dimensions) {
        NativeOps natives = NativeOpsHolder.getInstance().getDeviceNativeOps();
        INDArray z = Nd4j.createUninitialized(DataType.BOOL, x.shape());
        INDArray axes = Nd4j.createFromArray(dimensions);
        DataBuffer arguments = Nd4j.getConstantHandler().getConstantBuffer(extras, x.dataType());
        natives.execBroadcastBool(null, number, buffer(x), shape(x), null, buffer(y), shape(y), null,
                buffer(z), shape(z), null, arguments.addressPointer(), buffer(axes), shape(axes), null);
        if (natives.lastErrorCode() != 0) {
            throw new IllegalStateException(natives.lastErrorMessage());
        }
        Reference.reachabilityFence(arguments);
        Reference.reachabilityFence(axes);
        return z;
    }

    private static OpaqueDataBuffer buffer(INDArray array) {
        return ((BaseCudaDataBuffer) array.data()).getOpaqueDataBuffer();
    }

    private static LongPointer shape(INDArray array) {
        return (LongPointer) array.shapeInfoDataBuffer().addressPointer();
    }
}
