#include <filesystem>

#include "runtime/device/device.h"

namespace opbench::device {

int usable_gpus() {
  using std::filesystem::exists;
  const char* const remedy =
      exists("/dev/nvidiactl") || exists("/dev/dxg")
          ? "This host has an NVIDIA driver: build with scripts/opbench --libtorch cuda"
      : exists("/dev/kfd")
          ? "This host has an AMD GPU: build against a ROCm PyTorch with scripts/opbench --libtorch PYTHON"
          : "This host shows no GPU driver either. Use -d cpu here; on a GPU host, scripts/opbench builds "
            "for the GPU";
  throw InputError(
      text::concat("this worker's libtorch is a CPU build, with no CUDA or ROCm support. ", remedy));
}

std::unique_ptr<Device> open_gpu(int, const protocol::WorkerSetup&) {
  throw std::logic_error("a CPU build has no GPU to open");
}

}  // namespace opbench::device
