@file:JvmMultifileClass
@file:JvmName("TandemKt")

package dev.tandem.kotlin

import dev.tandem.profile.Profile
import dev.tandem.profile.Profiler

/** The closed profile of the time that [work] runs, on every thread. It may suspend. */
public inline fun profile(work: () -> Unit): Profile = Profiler.start().apply { use { work() } }
