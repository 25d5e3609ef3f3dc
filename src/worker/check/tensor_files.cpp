#include "worker/check/tensor_files.h"

#include <fcntl.h>

#include "os/descriptor.h"
#include "runtime/inputs/dtype.h"

namespace opbench::check {

protocol::TensorFile store(const at::Tensor& tensor, const std::string& name,
                           const std::filesystem::path& folder) {
  at::Tensor values = tensor.detach();
  if (values.is_nested()) values = values.to_padded_tensor(0);
  if (values.is_quantized()) values = values.dequantize();
  values = values.cpu().to_dense().resolve_conj().resolve_neg().contiguous();
  // Autograd may stand for zeros with a tensor that has no memory.
  if (values._is_zerotensor()) values = values.new_zeros(values.sizes());

  const std::string path = folder / name;
  const os::Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
  if (!file || !file.write_all({static_cast<const char*>(values.const_data_ptr()), values.nbytes()})) {
    os::throw_errno(path + " cannot be written; " + protocol::no_room);
  }
  return {.name = name,
          .file = path,
          .dtype = inputs::name_of(values.scalar_type()),
          .shape = values.sizes().vec()};
}

}  // namespace opbench::check
