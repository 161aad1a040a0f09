#pragma once

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <string>
#include <vector>

#include "verify/interpreter/bytecode.h"
#include "verify/interpreter/interpreter.h"

namespace tir2cl::ir::interpreter {

/// An array of zeros whose pages cost nothing until they are touched.
template <class T>
class Zeroed {
 public:
  Zeroed() = default;
  explicit Zeroed(size_t count) : data_(static_cast<T*>(std::calloc(count + 1, sizeof(T)))) {
    if (data_ == nullptr) throw InputError("there is not enough memory to interpret this function");
  }
  T* get() const { return data_.get(); }

 private:
  struct Free {
    void operator()(T* data) const { std::free(data); }
  };
  std::unique_ptr<T, Free> data_;
};

/// A memory with its sizes worked out. It is an array of *cells*, as small as the smallest type that accesses it.
struct Layout {
  Memory memory;
  std::vector<int64_t> shape;
  /// For a texture: width, height and layers.
  std::array<int64_t, 3> image{};
  int64_t cells = 0;
  int cell_bits = 0;
  /// Whether every access is a plain one in the memory's own type.
  bool has_one_type = true;
};

/// A memory that outlives a launch.
struct Allocation {
  Layout layout;
  std::byte* data = nullptr;
  Zeroed<std::byte> owned;
  /// For each cell, whether it has been given a value. Null once all have.
  Zeroed<uint8_t> written;

  size_t bytes() const { return layout.cells * (layout.cell_bits / 8); }
  bool is_parameter() const { return owned.get() == nullptr; }
};

/// A memory as one launch sees it.
struct Region {
  enum Sharing : uint8_t {
    /// One copy for all, in `allocation`.
    Everyone,
    Group,
    /// One copy for each work-item, or for each virtual thread.
    Item,
  };
  Layout layout;
  Sharing sharing = Everyone;
  Allocation* allocation = nullptr;
  bool is_read = false;
  bool is_written = false;
  /// Cells hold values as registers do, which saves converting them.
  bool is_widened = false;
  /// Barriers will be inserted, so only the stores of a single statement can race.
  bool is_ordered = false;
  /// Cells come into being when they are first touched, since each copy may use only a small part of the memory.
  bool is_sparse = false;

  /// Whether the sanitiser needs to know who last wrote each cell, and who last read it.
  bool traces_stores() const { return is_written && sharing != Item; }
  bool traces_loads() const { return traces_stores() && is_read && !is_ordered; }
  int cell_bytes() const { return is_widened ? std::max(layout.cell_bits / 8, 4) : layout.cell_bits / 8; }
};

/// The place in the source that an effect comes from.
struct Site {
  Location location;
  /// A place in `Launch::regions`, for an access.
  uint32_t region = 0;
  /// Cells per element accessed.
  int cells = 1;
  Atomic atomic = Atomic::Add;
  /// For an assertion.
  std::string message;
};

/// The work-items of a launch, numbered group by group.
struct Grid {
  struct Axis {
    /// As in `threadIdx.x`.
    std::string name;
    Var var;
    int64_t first = 0;
    int64_t extent = 1;
    /// How far apart the numbers of neighbours on this axis are.
    int64_t stride = 1;
  };
  std::vector<Axis> axes;
  int64_t items = 1;
  /// Work-items that have to be in one batch: a whole group if they cooperate, and otherwise 1.
  int64_t team = 1;
  int64_t items_per_batch = 1;
  /// Lanes for each work-item. Outside a loop over virtual threads they all do the same.
  int64_t replicas = 1;

  int64_t lanes() const { return items_per_batch * replicas; }
  /// As in `blockIdx.x = 3, threadIdx.x = 5`.
  std::string describe(int64_t item) const;
};

struct Launch {
  Grid grid;
  std::vector<Region> regions;
  std::vector<Site> sites;
  Bytecode bytecode;
};

}  // namespace tir2cl::ir::interpreter
