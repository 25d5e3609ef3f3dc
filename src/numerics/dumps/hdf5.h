#pragma once

#include <hdf5.h>

#include <optional>
#include <string>
#include <utility>

#include "numerics/dumps/blocks.h"
#include "numerics/errors/number_format.h"

// What reading and writing share of HDF5's C interface.
namespace opbench::numerics::hdf5 {

/// Throws InputError with `what` and the library's own reason.
[[noreturn]] void fail(const std::string& what);

inline void require(herr_t status, const std::string& what) {
  if (status < 0) fail(what);
}

/// Owns an identifier of any kind.
class Handle {
 public:
  Handle() = default;
  /// Fails with `what` if `id` reports an error.
  explicit Handle(hid_t id, const std::string& what = "HDF5");
  Handle(Handle&& other) noexcept : id_(std::exchange(other.id_, H5I_INVALID_HID)) {}
  Handle& operator=(Handle other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~Handle();

  operator hid_t() const { return id_; }

 private:
  hid_t id_ = H5I_INVALID_HID;
};

/// Properties to open or create a file with. Also stops the library from printing its errors.
Handle file_access();

Handle space_of(const Extent& shape);
void select(hid_t space, const Block& block);

/// The type that h5py gives to `dtype`, in this machine's byte order. Empty if NumPy has no such dtype.
std::optional<Handle> type_of(const NumberFormat& dtype);

}  // namespace opbench::numerics::hdf5
