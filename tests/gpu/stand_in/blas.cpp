// cuBLAS and cuBLASLt. They are declared here by what is read of them, so many parameters have no type.

#include <library_types.h>

#include "tests/gpu/stand_in/card.h"

namespace stand_in {
namespace {

constexpr Time least_product = 3us, library_start = 50ms;
constexpr std::int64_t float32_flops_per_nanosecond = 16'384, narrow_flops_per_nanosecond = 262'144;
constexpr int success = 0, execution_failed = 13, batch_count_attribute = 5;

struct Handle {
  cudaStream_t stream = nullptr;
  const void* workspace = nullptr;
  int math_mode = 0;
};

struct Layout {
  cudaDataType type;
  std::int64_t rows, columns, batch = 1;
};

int multiply(std::int64_t multiplications, cudaDataType type, cudaStream_t stream, const void* workspace) {
  const auto rate = type == CUDA_R_32F ? float32_flops_per_nanosecond : narrow_flops_per_nanosecond;
  const Kernel product{"gemm", least_product + Time(2 * multiplications / rate), Touches::uncached_data,
                       workspace};
  return card().launch(product, stream) == cudaSuccess ? success : execution_failed;
}

int multiply(const Handle* handle, std::int64_t multiplications, cudaDataType type = CUDA_R_32F) {
  return multiply(multiplications, type, handle->stream, handle->workspace);
}

using Any = const void*;

}  // namespace

extern "C" {

int cublasCreate_v2(void** handle) {
  *handle = new Handle;
  card().host += library_start;
  return success;
}

int cublasSetStream_v2(void* handle, cudaStream_t stream) {
  static_cast<Handle*>(handle)->stream = stream;
  return success;
}

int cublasSetWorkspace_v2(void* handle, Any workspace) {
  static_cast<Handle*>(handle)->workspace = workspace;
  return success;
}

int cublasSetMathMode(void* handle, int mode) {
  static_cast<Handle*>(handle)->math_mode = mode;
  return success;
}

int cublasGetMathMode(void* handle, int* mode) {
  *mode = static_cast<Handle*>(handle)->math_mode;
  return success;
}

int cublasSgemm_v2(void* handle, int, int, int m, int n, int k) {
  return multiply(static_cast<Handle*>(handle), std::int64_t{m} * n * k);
}

int cublasSgemv_v2(void* handle, int, int m, int n) {
  return multiply(static_cast<Handle*>(handle), std::int64_t{m} * n);
}

int cublasSgemmStridedBatched(void* handle, int, int, int m, int n, int k, Any, Any, int, long long, Any, int,
                              long long, Any, Any, int, long long, int batch) {
  return multiply(static_cast<Handle*>(handle), std::int64_t{m} * n * k * batch);
}

int cublasGemmEx(void* handle, int, int, int m, int n, int k, Any, Any, cudaDataType type) {
  return multiply(static_cast<Handle*>(handle), std::int64_t{m} * n * k, type);
}

int cublasGemmStridedBatchedEx(void* handle, int, int, int m, int n, int k, Any, Any, cudaDataType type, int,
                               long long, Any, int, int, long long, Any, Any, int, int, long long,
                               int batch) {
  return multiply(static_cast<Handle*>(handle), std::int64_t{m} * n * k * batch, type);
}

int cublasLtMatrixLayoutCreate(void** layout, cudaDataType type, std::int64_t rows, std::int64_t columns) {
  *layout = new Layout{type, rows, columns};
  return success;
}

int cublasLtMatrixLayoutSetAttribute(void* layout, int attribute, Any value) {
  if (attribute == batch_count_attribute)
    static_cast<Layout*>(layout)->batch = *static_cast<const int*>(value);
  return success;
}

int cublasLtMatrixLayoutDestroy(void* layout) {
  delete static_cast<Layout*>(layout);
  return success;
}

int cublasLtMatmulDescCreate(void** description) {
  static int nothing = 0;
  *description = &nothing;
  return success;
}

int cublasLtMatmulPreferenceCreate(void** preference) { return cublasLtMatmulDescCreate(preference); }

int cublasLtMatmulAlgoGetHeuristic(Any, Any, Any, Any, Any, Any, Any, int, Any, int* found) {
  *found = 1;
  return success;
}

int cublasLtMatmul(Any, Any, Any, Any, Any left, Any, Any, Any, Any, Any, Any, Any result, Any, Any workspace,
                   std::size_t, cudaStream_t stream) {
  const auto &a = *static_cast<const Layout*>(left), &d = *static_cast<const Layout*>(result);
  return multiply(a.rows * a.columns * d.columns * d.batch, a.type, stream, workspace);
}

int cublasDestroy_v2() { return success; }
int cublasLtMatmulDescSetAttribute() { return success; }
int cublasLtMatmulDescDestroy() { return success; }
int cublasLtMatmulPreferenceSetAttribute() { return success; }
int cublasLtMatmulPreferenceDestroy() { return success; }
}

}  // namespace stand_in
