package nd4jrs.bench;

import nd4jrs.examples.Models;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;

/** A training step of one of the {@link Models}: the batch comes from host memory, and the loss is read back. */
public final class TrainingStep implements Runnable {
    private final Runnable step;

    /** Makes one batch of random pixels and labels. */
    public TrainingStep(MultiLayerNetwork network, int batch) {
        step = Steps.training(
                network, HostArray.uniform(batch, Models.PIXELS), HostArray.oneHot(batch, Models.CLASSES));
    }

    @Override
    public void run() {
        step.run();
    }
}
