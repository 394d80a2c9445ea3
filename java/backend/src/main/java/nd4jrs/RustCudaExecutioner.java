package nd4jrs;

import nd4jrs.exec.Executioner;

/** The name under which ND4J, and programs, know the {@link Executioner}. */
public class RustCudaExecutioner extends Executioner {
    /** Called by ND4J, which finds this class in the backend's configuration. */
    public RustCudaExecutioner() {}
}
