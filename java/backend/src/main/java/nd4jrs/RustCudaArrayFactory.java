package nd4jrs;

import nd4jrs.array.ArrayFactory;
import org.nd4j.linalg.api.buffer.DataType;

/** The name under which ND4J, and programs, know the {@link ArrayFactory}. */
public class RustCudaArrayFactory extends ArrayFactory {
    /** ND4J calls this by reflection. */
    public RustCudaArrayFactory(DataType dtype, char order) {
        super(dtype, order);
    }
}
