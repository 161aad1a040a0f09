#pragma once

#include <cstddef>
#include <functional>

namespace tir2cl {

/// The number of cores that this process may use.
size_t core_count();

/// Calls `work(0)` to `work(count - 1)` on up to `threads` threads (0: one per core), and waits for them.
/// Every call runs on a stack that holds a recursive walk of the deepest IR, even when `count` is 1.
/// After an exception no new call starts, and that of the lowest index is rethrown.
void parallel_for(size_t count, const std::function<void(size_t)>& work, size_t threads = 0);

}  // namespace tir2cl
