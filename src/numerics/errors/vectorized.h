#pragma once

// Compiles a function once for each vector width, and picks among them as the program loads.
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define OPBENCH_VECTORIZED [[gnu::target_clones("avx512f", "avx2", "default"), gnu::flatten]]
#else
#define OPBENCH_VECTORIZED
#endif
