package nd4jrs.startup;

import java.io.File;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.List;
import java.util.stream.Stream;
import javax.management.JMException;
import javax.management.ObjectName;
import nd4jrs.support.Jvm;

/** Runs a main class as an application server would: with all its jars in a class loader of its own. */
final class Container {
    private Container() {}

    /** Takes the class, the number of copies to run, one after the other, and then their classpath. */
    public static void main(String[] args) throws IOException, JMException, ReflectiveOperationException {
        URL[] jars = new URL[args.length - 2];
        for (int i = 0; i < jars.length; i++) {
            jars[i] = new File(args[i + 2]).toURI().toURL();
        }
        for (int copy = 0; copy < Integer.parseInt(args[1]); copy++) {
            ClassLoader loader = new URLClassLoader(jars, ClassLoader.getPlatformClassLoader());
            Thread.currentThread().setContextClassLoader(loader);
            loader.loadClass(args[0]).getMethod("main", String[].class).invoke(null, (Object) args);
        }
        ManagementFactory.getPlatformMBeanServer().queryNames(new ObjectName("nd4jrs:*"), null)
                .forEach(System.out::println);
    }

    static Jvm.Result run(Jvm jvm, int copies) throws IOException {
        return run(jvm, FirstOp.class, copies);
    }

    static Jvm.Result run(Jvm jvm, Class<?> main, int copies) throws IOException {
        Stream<String> program = Stream.of(main.getName(), "" + copies);
        String[] args = Stream.concat(program, jvm.classpath().stream()).toArray(String[]::new);
        return jvm.only(testClasses()).run(Container.class, args);
    }

    /** The classpath of the tests' own classes. */
    static List<String> testClasses() {
        return List.of(Container.class.getProtectionDomain().getCodeSource().getLocation().getPath());
    }
}
