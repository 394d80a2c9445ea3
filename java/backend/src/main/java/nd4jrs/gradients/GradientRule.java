package nd4jrs.gradients;

import org.nd4j.autodiff.samediff.SDVariable;

/** Adds the backward pass of one op to its graph. */
interface GradientRule {
    /** A new variable for each input, in order. Those that are null or left off the end are zero. */
    SDVariable[] gradients(Node op, SDVariable[] outputGradients);
}
