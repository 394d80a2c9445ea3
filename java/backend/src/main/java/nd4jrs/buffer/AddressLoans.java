package nd4jrs.buffer;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;

/**
 * Makes stock code safe that passes bare device addresses to the library, as ND4J's BLAS and LAPACK classes do.
 *
 * <p>Such code drops a buffer as soon as it has the address, and afterwards declares the device side fresh, whatever
 * other threads wrote on the host meanwhile. Within {@link #during}, each buffer whose address is taken is on loan: it
 * stays reachable, and host writes to it go straight to the device. An address that is taken at any other time has
 * escaped for good.
 */
public final class AddressLoans {
    private static final ThreadLocal<List<Handle>> CURRENT = new ThreadLocal<>();

    private AddressLoans() {}

    /** Runs stock code that takes device addresses and keeps none of them. */
    public static <T> T during(Supplier<T> call) {
        List<Handle> outer = CURRENT.get();
        List<Handle> loans = new ArrayList<>();
        CURRENT.set(loans);
        try {
            return call.get();
        } finally {
            CURRENT.set(outer);
            loans.forEach(Handle::endLoan);
        }
    }

    /** Like {@link #during}, for a call with no result. */
    public static void run(Runnable call) {
        during(() -> {
            call.run();
            return null;
        });
    }

    static void noteAddressTaken(Handle handle) {
        List<Handle> loans = CURRENT.get();
        handle.exposeDeviceSide(loans != null);
        if (loans != null) {
            loans.add(handle);
        }
    }
}
