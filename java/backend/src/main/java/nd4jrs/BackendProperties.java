package nd4jrs;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.Properties;
import nd4jrs.array.ShapeInfoCache;
import nd4jrs.memory.MemoryManager;
import nd4jrs.memory.WorkspaceManager;
import org.nd4j.common.io.AbstractResource;
import org.nd4j.common.io.Resource;

/** The stock backend's configuration with our classes in it. Derived at run time, so it follows ND4J's version. */
final class BackendProperties extends AbstractResource {
    private final Properties properties = new Properties();

    BackendProperties(Resource stock) {
        try (InputStream in = stock.getInputStream()) {
            properties.load(in);
        } catch (IOException e) {
            throw new UncheckedIOException("cannot read " + stock.getDescription(), e);
        }
        properties.setProperty("opexec", RustCudaExecutioner.CudaExecutioner.class.getName());
        properties.setProperty("databufferfactory", BufferFactory.class.getName());
        properties.setProperty("ndarrayfactory.class", RustCudaArrayFactory.class.getName());
        properties.setProperty("shapeinfoprovider", ShapeInfoCache.class.getName());
        properties.setProperty("workspacemanager", WorkspaceManager.class.getName());
        properties.setProperty("memorymanager", MemoryManager.class.getName());
    }

    /** The class whose initialisation loads the native library. Its package differs between ND4J's versions. */
    String bindingsClass() {
        return properties.getProperty("native.ops");
    }

    @Override
    public InputStream getInputStream() throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        properties.store(bytes, null);
        return new ByteArrayInputStream(bytes.toByteArray());
    }

    @Override
    public String getDescription() {
        return "the configuration of nd4j-cuda-rs";
    }
}
