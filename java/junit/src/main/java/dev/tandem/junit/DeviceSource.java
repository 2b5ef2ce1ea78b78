package dev.tandem.junit;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Runs a {@code @ParameterizedTest} once for each {@link dev.tandem.Device} of this machine, and
 * for a virtual device, which finds missing transfers where there is no accelerator.
 */
@Documented
@Retention(RetentionPolicy.RUNTIME)
@Target({ElementType.METHOD, ElementType.ANNOTATION_TYPE})
@MethodSource("dev.tandem.Device#all")
public @interface DeviceSource {}
