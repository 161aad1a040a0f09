#pragma once

#include "verify/interpreter/launch.h"

/// The operations that touch memory or report something. Their Frame is a Machine, and their `target` a Site.
/// Unless noted, operands are not uniform. A mask comes first.
namespace tir2cl::ir::interpreter::effects {

/// How an access finds its cell.
enum class Addressing : uint8_t {
  /// Any `int32` index, and for each lane the first cell of its copy.
  General,
  /// As General, but the index is uniform and every lane has a copy to itself.
  OwnCopy,
};

/// Takes a mask, an index and a copy. A lane that is masked off or outside gives zero.
Operation load(const Region& region, Addressing addressing);
/// Takes a mask, an index, a copy and a value.
Operation store(const Region& region, Addressing addressing);
/// Takes a mask, an index, a copy, a value and the value expected, as bits of `type`. Gives the old bits.
Operation atomic(const Region& region, Type type);

/// Takes a mask, x, y, layer and channel, and gives the element's index. That of one outside is far below zero.
Operation texel(bool is_store);

/// Marks every cell of the site's region as never written.
Operation forget();
/// Starts a statement that stores to ordered memory.
Operation next_statement();

/// The number of each lane's work-item.
Operation item_number();
/// Takes the mask of those that arrive.
Operation barrier();
/// These three take the mask of the lanes at fault.
Operation colliding_vector_lanes();
Operation division_by_zero();
Operation failed_assertion();
/// Bracket a `while`, for the watchdog.
Operation enter_while();
Operation leave_while();

}  // namespace tir2cl::ir::interpreter::effects
