package nd4jrs.compat;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Marks code that uses or overrides what only some versions of ND4J have. A test checks that all other code links on
 * every version, and that marked code links wherever its feature is present.
 *
 * <p>The JVM verifies a class as a whole. So if the feature is a class, mark a whole class of ours and not a method.
 */
@Retention(RetentionPolicy.CLASS)
@Target({ElementType.TYPE, ElementType.METHOD, ElementType.CONSTRUCTOR})
public @interface Needs {
    /** What the code cannot run without. */
    Feature value();
}
