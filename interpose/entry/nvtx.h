static inline void vt_nvtx_start(void) {
}
