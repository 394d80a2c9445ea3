/**
 * Makes SameDiff's gradients right, or makes them throw.
 *
 * <p>To differentiate a graph, SameDiff copies every op into a second graph, through its serialised form, and asks each
 * copy for its gradient. Several of ND4J's op classes lose arguments on the way, or have a wrong formula. A custom op's
 * copy can be exchanged for one of ours ({@link nd4jrs.gradients.StandIns}), which follows a rule of
 * {@link nd4jrs.gradients.GradientRules}. A legacy op's cannot, so {@link nd4jrs.gradients.GradientGuard} looks at it
 * when it runs. The user's own graph is never changed, and the second graph is never saved.
 */
package nd4jrs.gradients;
