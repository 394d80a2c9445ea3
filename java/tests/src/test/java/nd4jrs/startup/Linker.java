package nd4jrs.startup;

import java.io.Closeable;
import java.io.IOException;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import nd4jrs.compat.Feature;
import nd4jrs.compat.Nd4jVersion;
import nd4jrs.compat.Needs;
import nd4jrs.support.TestSetup;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.Handle;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.AnnotationNode;
import org.objectweb.asm.tree.ClassNode;
import org.objectweb.asm.tree.FieldInsnNode;
import org.objectweb.asm.tree.InvokeDynamicInsnNode;
import org.objectweb.asm.tree.LdcInsnNode;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.MethodNode;
import org.objectweb.asm.tree.TypeInsnNode;

/** Has the JVM resolve all that our classes refer to against one version's jars, without running any of it. */
final class Linker implements Closeable {
    private final Nd4jVersion version;
    private final URLClassLoader loader;
    private final Map<String, ClassNode> ours = new HashMap<>();
    private final List<String> faults = new ArrayList<>();

    Linker(Nd4jVersion version, List<String> jars) throws IOException {
        this.version = version;
        List<URL> urls = new ArrayList<>(List.of(Path.of(TestSetup.product().get(0)).toUri().toURL()));
        for (String jar : jars) {
            urls.add(Path.of(jar).toUri().toURL());
        }
        loader = new URLClassLoader(urls.toArray(new URL[0]), ClassLoader.getPlatformClassLoader());
        Jars.classes().forEach((name, bytes) -> {
            if (name.endsWith(".class") && !name.startsWith("META-INF/")) {
                ClassNode node = new ClassNode();
                new ClassReader(bytes).accept(node, 0);
                ours.put(node.name, node);
            }
        });
    }

    /** The names of those methods of ours that override another. */
    Set<String> overrides() {
        Set<String> names = new HashSet<>();
        for (ClassNode node : ours.values()) {
            node.methods.stream().filter(method -> overrides(node, method))
                    .forEach(method -> names.add(name(node, method)));
        }
        return names;
    }

    /** Says what does not link, and which of the given methods override nothing here, and so would never be called. */
    List<String> check(Set<String> overrides) {
        ours.values().stream().filter(this::applies).forEach(node -> attempt(node.name, () -> {
            Class<?> type = load(node.name);
            // Reflection makes the JVM verify the class.
            for (Method method : type.getMethods()) {
                if (Modifier.isAbstract(method.getModifiers()) && !Modifier.isAbstract(type.getModifiers())) {
                    faults.add(node.name + " does not implement " + method);
                }
            }
            MethodHandles.Lookup lookup = MethodHandles.privateLookupIn(type, MethodHandles.lookup());
            node.methods.stream().filter(method -> applies(node, method)).forEach(method -> {
                if (overrides.contains(name(node, method)) && !overrides(node, method)) {
                    faults.add(name(node, method) + " overrides nothing");
                }
                method.instructions.forEach(step -> attempt(name(node, method), () -> resolve(lookup, step)));
            });
        }));
        return faults;
    }

    @Override
    public void close() throws IOException {
        loader.close();
    }

    private void resolve(MethodHandles.Lookup lookup, AbstractInsnNode step) throws ReflectiveOperationException {
        if (step instanceof MethodInsnNode) {
            MethodInsnNode call = (MethodInsnNode) step;
            resolveMethod(lookup, call.owner, call.name, call.desc, call.getOpcode() == Opcodes.INVOKESTATIC);
        } else if (step instanceof FieldInsnNode) {
            FieldInsnNode field = (FieldInsnNode) step;
            Class<?> type = signature("()" + field.desc).returnType();
            if (field.getOpcode() == Opcodes.GETSTATIC || field.getOpcode() == Opcodes.PUTSTATIC) {
                lookup.findStaticGetter(load(field.owner), field.name, type);
            } else {
                lookup.findGetter(load(field.owner), field.name, type);
            }
        } else if (step instanceof TypeInsnNode) {
            load(((TypeInsnNode) step).desc);
        } else if (step instanceof LdcInsnNode && ((LdcInsnNode) step).cst instanceof Type) {
            load(((Type) ((LdcInsnNode) step).cst).getInternalName());
        } else if (step instanceof InvokeDynamicInsnNode) {
            // With Java 8's bytecode this is a lambda, whose second argument is the method that it calls.
            Handle target = (Handle) ((InvokeDynamicInsnNode) step).bsmArgs[1];
            boolean isStatic = target.getTag() == Opcodes.H_INVOKESTATIC;
            resolveMethod(lookup, target.getOwner(), target.getName(), target.getDesc(), isStatic);
        }
    }

    private void resolveMethod(MethodHandles.Lookup lookup, String owner, String name, String descriptor,
            boolean isStatic) throws ReflectiveOperationException {
        MethodType signature = signature(descriptor);
        if (owner.startsWith("java/") || owner.startsWith("[")) {
            // The compiler has checked these against Java 8.
            return;
        }
        if (name.equals("<init>")) {
            load(owner).getDeclaredConstructor(signature.parameterArray());
        } else if (isStatic) {
            lookup.findStatic(load(owner), name, signature);
        } else {
            lookup.findVirtual(load(owner), name, signature);
        }
    }

    private boolean overrides(ClassNode node, MethodNode method) {
        if (method.name.startsWith("<") || (method.access & (Opcodes.ACC_STATIC | Opcodes.ACC_PRIVATE)) != 0) {
            return false;
        }
        return Stream.concat(Stream.of(node.superName), node.interfaces.stream()).anyMatch(parent -> {
            try {
                MethodHandles.privateLookupIn(load(node.name), MethodHandles.lookup())
                        .findVirtual(load(parent), method.name, signature(method.desc));
                return true;
            } catch (ReflectiveOperationException | TypeNotPresentException e) {
                return false;
            }
        });
    }

    /** A nested class needs what the class, or the method, around it needs. */
    private boolean applies(ClassNode node) {
        ClassNode outer = ours.get(node.name.replaceAll("\\$[^$]*$|^[^$]*$", ""));
        return isMet(node.invisibleAnnotations)
                && (outer == null || applies(outer) && areMet(outer, String.valueOf(node.outerMethod)));
    }

    /** A lambda needs what the method around it needs. Its name is "lambda$method$number". */
    private boolean applies(ClassNode node, MethodNode method) {
        return method.name.startsWith("lambda$")
                ? areMet(node, method.name.split("\\$")[1])
                : isMet(method.invisibleAnnotations);
    }

    private boolean areMet(ClassNode node, String methodName) {
        return node.methods.stream().filter(method -> method.name.equals(methodName))
                .allMatch(method -> isMet(method.invisibleAnnotations));
    }

    private boolean isMet(List<AnnotationNode> annotations) {
        return annotations == null || annotations.stream()
                .filter(annotation -> annotation.desc.equals(Type.getDescriptor(Needs.class)))
                .allMatch(needs -> Feature.valueOf(((String[]) needs.values.get(1))[1]).isIn(version));
    }

    private void attempt(String place, Step step) {
        try {
            step.run();
        } catch (ReflectiveOperationException | TypeNotPresentException | LinkageError e) {
            faults.add(place + ": " + e);
        }
    }

    private Class<?> load(String name) throws ClassNotFoundException {
        return Class.forName(name.replace('/', '.'), false, loader);
    }

    private MethodType signature(String descriptor) {
        return MethodType.fromMethodDescriptorString(descriptor, loader);
    }

    private static String name(ClassNode node, MethodNode method) {
        return node.name + "." + method.name + method.desc;
    }

    private interface Step {
        void run() throws ReflectiveOperationException;
    }
}
