"""The back end that rolls: it draws faces, and logs enough for the trace to be built when asked for."""
