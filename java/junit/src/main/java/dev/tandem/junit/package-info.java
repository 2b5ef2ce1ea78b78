/** Assertions, extensions and a source of devices, for JUnit Jupiter tests that use tensors. */
package dev.tandem.junit;
