package nd4jrs;

import nd4jrs.buffer.DeviceBufferFactory;

/** The name under which ND4J, and programs, know the {@link DeviceBufferFactory}. */
public class BufferFactory extends DeviceBufferFactory {
    /** Called by ND4J, which finds this class in the backend's configuration. */
    public BufferFactory() {}
}
