package nd4jrs.startup;

import java.io.File;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.List;
import java.util.stream.Stream;
import nd4jrs.support.Jvm;

/** Runs {@link FirstOp} as an application server would: with all its jars in a class loader of its own. */
final class Container {
    private Container() {}

    /** Takes the number of copies to run, one after the other, and then their classpath. */
    public static void main(String[] args) throws IOException, ReflectiveOperationException {
        URL[] jars = new URL[args.length - 1];
        for (int i = 0; i < jars.length; i++) {
            jars[i] = new File(args[i + 1]).toURI().toURL();
        }
        for (int copy = 0; copy < Integer.parseInt(args[0]); copy++) {
            ClassLoader loader = new URLClassLoader(jars, ClassLoader.getPlatformClassLoader());
            Thread.currentThread().setContextClassLoader(loader);
            loader.loadClass("nd4jrs.startup.FirstOp").getMethod("main", String[].class).invoke(null, (Object) args);
        }
    }

    static Jvm.Result run(Jvm jvm, int copies) throws IOException {
        String[] args = Stream.concat(Stream.of("" + copies), jvm.classpath().stream()).toArray(String[]::new);
        return jvm.only(testClasses()).run(Container.class, args);
    }

    /** The classpath of the tests' own classes. */
    static List<String> testClasses() {
        return List.of(Container.class.getProtectionDomain().getCodeSource().getLocation().getPath());
    }
}
