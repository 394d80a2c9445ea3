package nd4jrs.plan;

/** Says why a call is left to the stock session. */
final class Unplannable extends RuntimeException {
    private static final long serialVersionUID = 1;

    Unplannable(String reason) {
        super(reason, null, false, false);
    }
}
