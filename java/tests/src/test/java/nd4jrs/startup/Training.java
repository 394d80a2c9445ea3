package nd4jrs.startup;

import java.io.IOException;
import nd4jrs.support.Jvm;
import nd4jrs.support.TestMain;

/** The case that JVMs of another kind run, to compare their scores with the CPU backend's. */
final class Training {
    static final String LENET = "^TrainingCases.*LeNet, 3 steps";

    private static boolean recorded;

    private Training() {}

    /** Runs it on the usual classpath, which is the only one that can record the answers. */
    static void record() throws IOException {
        if (!recorded) {
            new Jvm().run(TestMain.class, LENET).assertSuccess();
            recorded = true;
        }
    }
}
