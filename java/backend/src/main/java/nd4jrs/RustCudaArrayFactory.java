package nd4jrs;

import java.io.File;
import java.nio.charset.StandardCharsets;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.stream.LongStream;
import org.bytedeco.javacpp.BytePointer;
import org.bytedeco.javacpp.LongPointer;
import org.bytedeco.javacpp.Pointer;
import org.nd4j.jita.allocator.impl.AtomicAllocator;
import org.nd4j.linalg.api.buffer.DataBuffer;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.jcublas.JCublasNDArrayFactory;

/** ND4J's CUDA array factory, with whole support for NumPy's files and with {@link MendedBlas}. */
public class RustCudaArrayFactory extends JCublasNDArrayFactory {
    private static final int HOST_TO_DEVICE = 1;

    /** ND4J calls this by reflection. */
    public RustCudaArrayFactory(DataType dtype, char order) {
        super(dtype, order);
    }

    @Override
    public void createLevel1() {
        level1 = new MendedBlas.Vectors();
    }

    @Override
    public void createLevel3() {
        level3 = new MendedBlas.Matrices();
    }

    @Override
    public void createLapack() {
        lapack = new MendedBlas.Factorisations();
    }

    /** The stock method copies the array's whole buffer, which is wrong for a view and absent for an empty array. */
    @Override
    public Pointer convertToNumpy(INDArray array) {
        if (array.isEmpty()) {
            try (LongPointer size = new LongPointer(1)) {
                Pointer header = nativeOps.numpyHeaderForNd4j(null, array.shapeInfoDataBuffer().pointer(), 0, size);
                byte[] bytes = new byte[(int) size.get() - 1];
                new BytePointer(header).get(bytes);
                return new BytePointer(bytes);
            }
        }
        boolean isDense = !array.isView() && array.elementWiseStride() == 1 && array.data().length() == array.length();
        return super.convertToNumpy(isDense ? array : array.dup(array.ordering()));
    }

    /** Copies straight to the device. The stock method keeps a copy on the host, and cannot load UINT32. */
    @Override
    public INDArray createFromNpyPointer(Pointer file) {
        DataType type = DataType.fromInt(nativeOps.dataTypeFromNpyHeader(file));
        long[] shape = new long[nativeOps.getNpyArrayRank(file)];
        nativeOps.getNpyArrayShape(file).get(shape);
        long length = LongStream.of(shape).reduce(1, Math::multiplyExact);
        if (length == 0) {
            return Nd4j.create(type, shape);
        }
        DataBuffer data = Nd4j.createBufferDetached(new long[] {length}, type);
        Pointer target = AtomicAllocator.getInstance().getPointer(data);
        nativeOps.memcpySync(target, nativeOps.dataPointForNumpy(file), length * type.width(), HOST_TO_DEVICE, null);
        char ordering = nativeOps.getNpyArrayOrder(file);
        return Nd4j.create(data, shape, Nd4j.getStrides(shape, ordering), 0, ordering);
    }

    /** The stock method is Java alone. It cannot inflate, lacks several types, and does not notice truncation. */
    @Override
    public Map<String, INDArray> createFromNpzFile(File file) {
        Pointer archive;
        try (BytePointer path = new BytePointer(file.getAbsolutePath().getBytes(StandardCharsets.UTF_8))) {
            archive = nativeOps.mapFromNpzFile(path);
        }
        try {
            Map<String, INDArray> arrays = new LinkedHashMap<>();
            for (int i = 0; i < nativeOps.getNumNpyArraysInMap(archive); i++) {
                arrays.put(nameInArchive(archive, i), createFromNpyPointer(nativeOps.getNpyArrayFromMap(archive, i)));
            }
            return arrays;
        } finally {
            nativeOps.deleteNPArrayMap(archive);
        }
    }

    private static native String nameInArchive(Pointer archive, int index);
}
