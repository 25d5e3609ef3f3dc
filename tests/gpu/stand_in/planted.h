#pragma once

#include <cuda_runtime_api.h>

// What a test's operators can ask of the stand-in, beyond CUDA's own interface.
extern "C" {

/// A kernel of that length. One that `reads` its data takes longer after a flush.
cudaError_t stand_in_launch(double microseconds, bool reads, cudaStream_t stream);
void stand_in_work_on_host(double microseconds);
/// As after an illegal address: every later call of this process fails.
void stand_in_break();
}
