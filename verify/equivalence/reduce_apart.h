#pragma once

#include "ir/build.h"

namespace tir2cl::verify {

/// Has an all-reduce write scalars of its own, for a rewrite after which its values no longer have the types of its
/// results. `append_store(place, result, block)` then copies each result to the place that the all-reduce named.
template <class F>
ir::Block reduce_apart(ir::AllReduce form, ir::Location location, F&& append_store) {
  ir::Block block;
  const ir::Exprs places = form.results;
  for (size_t i = 0; i < places.size(); ++i) {
    const ir::Type type = form.values[i]->type;
    const ir::Memory result = make_memory("reduced", type, ir::Scope::Local, type.lanes);
    block.push_back(make_stmt(ir::Alloc{result}, location));
    form.results[i] = read(result, dense(ir::int32(0), type.lanes));
  }
  block.push_back(make_stmt(form, location));
  for (size_t i = 0; i < places.size(); ++i) append_store(places[i], form.results[i], block);
  return block;
}

}  // namespace tir2cl::verify
