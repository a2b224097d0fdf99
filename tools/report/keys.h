/* Every JSON key that the command reads or writes. Code says KEY_peak for "peak", so that a key
 * with a slip in it does not compile, where it would have read as an unknown figure. The keys of a
 * device's figures are the names of the kinds, which vt_kind_name gives. */
#ifndef VT_KEYS_H
#define VT_KEYS_H

// clang-format off
/* Users' programs read these, so they never change. test_docs.py holds them against the manual. */
#define VT_PUBLIC_KEYS(X) \
    X(advice) X(against) X(allocated) X(allocator) X(allocators) X(api) X(at_last_oom) X(at_max) \
    X(at_most) X(at_oom) X(at_peak) X(at_time) X(backward) X(baseline) X(blocks) X(build_id) \
    X(bursts) X(by) X(bytes) X(calls) X(categories) X(category) X(cause) X(change) X(changes) \
    X(checks) X(code) X(collected) X(complete) X(context) X(count) X(creation_seen) X(current) \
    X(cycles) X(delays_frees) X(device) X(devices) X(diagnosed) X(dismissed) X(driver) \
    X(driver_version) X(duration_us) X(end) X(entry) X(error) X(estimate) X(exit_status) \
    X(failure) X(failures) X(fatal) X(figure) X(figures) X(file) X(first_oom) X(footprint) \
    X(for_pool) X(format) X(forward) X(frames) X(free) X(from_us) X(full_in_s) X(function) \
    X(functions) X(gpu_code) X(gpus) X(graphs) X(growth) X(growth_known) X(headline) \
    X(held_over) X(high) X(history) X(host) X(host_id) X(id) X(in_empty_segments) \
    X(in_footprint) X(in_use) X(index) X(inlined) X(instant) X(is_bound) X(is_program) X(kept) \
    X(kernel) X(kind) X(kinds) X(label) X(largest) X(largest_burst) X(largest_free) X(last) \
    X(last_oom) X(layer) X(leaked) X(libraries) X(library) X(limit) X(line) X(lines) X(lost) \
    X(low) X(managed) X(max) X(meter) X(mig) X(misfit) X(module) X(module_loading) X(modules) \
    X(name) X(neighbours) X(new) X(new_peak) X(note) X(notes) X(of_graphs) X(of_other_streams) \
    X(offset) X(old) X(old_peak) X(only_grows) X(oom) X(open) X(operator) X(ordinal) X(others) \
    X(overhead) X(own) X(owner) X(pass) X(passed_over) X(peak) X(peak_is_bound) X(peak_us) \
    X(peaks) X(per_cycle) X(per_second) X(per_thread) X(phases) X(pictured) X(pid) \
    X(piece_count) X(pinned) X(pins) X(pool) X(pool_cache) X(pools) X(probe) X(process) \
    X(processes) X(program) X(python) X(rank) X(reason) X(reasons) X(refused) X(remedy) \
    X(reserved) X(reserved_now) X(resident_threads) X(resolution_us) X(rest) X(result) \
    X(rounding) X(row) X(rows) X(rss) X(rule) X(run) X(running) X(runs) X(s) X(saves) \
    X(segment_bytes) X(segment_count) X(segments) X(settings) X(setup) X(signal) X(site) \
    X(sites) X(sizes) X(stack) X(stack_cut) X(start) X(start_ms) X(start_us) X(state) \
    X(stop_signal) X(streams) X(stretch) X(summed) X(suppressed) X(survivors) X(tensors) X(text) \
    X(time_us) X(timeline) X(to_us) X(took) X(total) X(tracks) X(traits) X(unexplained) \
    X(unfinished) X(unknown) X(unreadable) X(until_us) X(unused) X(used) X(uuid) X(value) \
    X(verdict) X(version) X(vramtrack_version) X(where) X(whole) X(withheld) X(world_size)

/* These pass between two steps of one command, and are in no file that it stores. */
#define VT_WORKING_KEYS(X) \
    X(all) X(before) X(in_handler) X(now) X(path) X(pool_limit) X(several) X(share) X(source) \
    X(worth) X(younger)

/* Only the script of the HTML page reads these. */
#define VT_PAGE_KEYS(X) \
    X(accounts) X(failed) X(frame) X(heights) X(idle) X(in_use_figure) X(leading) X(missing) \
    X(names) X(operators) X(remark) X(reserved_figure) X(row_of) X(subjects) X(title)

/* The trace event format has these besides. */
#define VT_TRACE_KEYS(X) \
    X(args) X(dur) X(ph) X(tid) X(ts)
// clang-format on

#define VT_DEFINE_KEY(name) static const char KEY_##name[] __attribute__((unused)) = #name;
VT_PUBLIC_KEYS(VT_DEFINE_KEY)
VT_WORKING_KEYS(VT_DEFINE_KEY)
VT_PAGE_KEYS(VT_DEFINE_KEY)
VT_TRACE_KEYS(VT_DEFINE_KEY)

#endif
