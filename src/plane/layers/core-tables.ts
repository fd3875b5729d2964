export const CORE_TABLES = ""
