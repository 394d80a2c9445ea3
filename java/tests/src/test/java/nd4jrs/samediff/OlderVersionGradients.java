package nd4jrs.samediff;

/** The checks that link on every version of ND4J, as a program. Before M2 the corrections take another way in. */
public final class OlderVersionGradients {
    private OlderVersionGradients() {}

    /** Throws if a gradient is wrong. */
    public static void main(String[] args) {
        new EmbeddingTest().fitTrainsATableFromItsFirstStep();
        Gradients sample = new Gradients() {
            @Override
            void define() {
                of(g -> g.sd.gather(g.normal(3, 4), g.rows(new int[] {2, 0}, new int[] {2, 1}), 1));
                of(g -> g.sd.mmul(g.sd.math.cross(g.normal(2, 3), g.normal(2, 3)), g.normal(3, 2)));
                of(g -> g.sd.loss.meanSquaredError(g.normal(3, 4), g.normal(3, 4), g.positive(3, 4)));
                of(g -> g.sd.nn.softsignDerivative(g.normal(3))).refused("write the derivative out");
            }
        };
        sample.checks().forEach(GradientCheck::run);
    }
}
