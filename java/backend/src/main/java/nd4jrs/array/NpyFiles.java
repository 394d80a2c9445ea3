package nd4jrs.array;

import java.io.File;
import java.nio.charset.StandardCharsets;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.stream.LongStream;
import nd4jrs.buffer.AddressLoans;
import nd4jrs.compat.Reachability;
import org.bytedeco.javacpp.BytePointer;
import org.bytedeco.javacpp.LongPointer;
import org.bytedeco.javacpp.Pointer;
import org.nd4j.jita.allocator.impl.AtomicAllocator;
import org.nd4j.linalg.api.buffer.DataBuffer;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.nativeblas.NativeOps;
import org.nd4j.nativeblas.NativeOpsHolder;

/** NumPy's files, in every layout and type. The elements go straight between the file's memory and the device. */
final class NpyFiles {
    private static final NativeOps NATIVE = NativeOpsHolder.getInstance().getDeviceNativeOps();

    private NpyFiles() {}

    /** The stock method copies the array's whole buffer, which is wrong for a view and absent for an empty array. */
    static Pointer write(INDArray array) {
        boolean isDense = array.isEmpty()
                || !array.isView() && array.elementWiseStride() == 1 && array.data().length() == array.length();
        INDArray dense = isDense ? array : array.dup(array.ordering());
        try (LongPointer size = new LongPointer(1)) {
            Pointer header = NATIVE.numpyHeaderForNd4j(null, dense.shapeInfoDataBuffer().pointer(), 0, size);
            long headerBytes = size.get() - 1;
            long dataBytes = dense.isEmpty() ? 0 : dense.length() * dense.dataType().width();
            BytePointer file = new BytePointer(headerBytes + dataBytes);
            Pointer.memcpy(file, header, headerBytes);
            if (dataBytes > 0) {
                AddressLoans.run(() -> copy(file.position(headerBytes), deviceAddress(dense.data()), dataBytes));
            }
            return file.position(0);
        }
    }

    /** The stock method keeps a copy on the host, and cannot load UINT32. */
    static INDArray read(Pointer file) {
        DataType type = DataType.fromInt(NATIVE.dataTypeFromNpyHeader(file));
        long[] shape = new long[NATIVE.getNpyArrayRank(file)];
        NATIVE.getNpyArrayShape(file).get(shape);
        long length = LongStream.of(shape).reduce(1, Math::multiplyExact);
        if (length == 0) {
            return Nd4j.create(type, shape);
        }
        DataBuffer data = Nd4j.createBufferDetached(new long[] {length}, type);
        AddressLoans.run(() -> copy(deviceAddress(data), NATIVE.dataPointForNumpy(file), length * type.width()));
        char ordering = NATIVE.getNpyArrayOrder(file);
        Reachability.fence(file);
        return Nd4j.create(data, shape, Nd4j.getStrides(shape, ordering), 0, ordering);
    }

    /** The stock method is Java alone. It cannot inflate, lacks several types, and does not notice truncation. */
    static Map<String, INDArray> readArchive(File file) {
        Pointer archive;
        try (BytePointer path = new BytePointer(file.getAbsolutePath().getBytes(StandardCharsets.UTF_8))) {
            archive = NATIVE.mapFromNpzFile(path);
        }
        try {
            Map<String, INDArray> arrays = new LinkedHashMap<>();
            for (int i = 0; i < NATIVE.getNumNpyArraysInMap(archive); i++) {
                arrays.put(nameInArchive(archive, i), read(NATIVE.getNpyArrayFromMap(archive, i)));
            }
            return arrays;
        } finally {
            NATIVE.deleteNPArrayMap(archive);
        }
    }

    private static Pointer deviceAddress(DataBuffer buffer) {
        AtomicAllocator allocator = AtomicAllocator.getInstance();
        allocator.getFlowController().synchronizeToDevice(allocator.getAllocationPoint(buffer));
        return allocator.getPointer(buffer);
    }

    /** The library tells the direction from the addresses. */
    private static void copy(Pointer target, Pointer source, long bytes) {
        NATIVE.memcpySync(target, source, bytes, 0, null);
    }

    private static native String nameInArchive(Pointer archive, int index);
}
