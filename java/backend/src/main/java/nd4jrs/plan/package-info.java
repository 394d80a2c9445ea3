/**
 * Runs SameDiff graphs from plans.
 *
 * <p>{@code PlannedSession} takes the place of SameDiff's own session. It finds the {@code Subgraph} that a call needs,
 * and {@code Importer} turns that into nodes and values with the call's shapes. {@code Patterns},
 * {@code SharedInputs} and {@code Lowering} rewrite those, and a {@code Plan} runs them. {@code fit} has a session that
 * cannot be replaced, so it is served from outside, by {@code TrainingWatch}.
 */
package nd4jrs.plan;
