# Rscript limma.R VALUES DESIGN OUTPUT: `treated` against `control`, by limma.
# VALUES has a column of log2 values for each row of DESIGN. The seconds of the fit are printed.
suppressMessages(library(limma))
paths <- commandArgs(trailingOnly = TRUE)
samples <- read.delim(paths[2], colClasses = "character")
values <- matrix(scan(paths[1], skip = 1, sep = "\t", quiet = TRUE), ncol = nrow(samples), byrow = TRUE)
samples$condition <- relevel(factor(samples$condition), "control")
# The contrast is a coefficient, since contrasts.fit is only approximate with missing values.
blocks <- intersect(c("plex", "block"), names(samples))
design <- model.matrix(reformulate(c(blocks, "condition")), samples)
seconds <- system.time({
  fit <- suppressWarnings(eBayes(lmFit(values, design)))
  found <- topTable(fit, "conditiontreated", number = Inf, sort.by = "none")
})
write.table(found, paths[3], sep = "\t", row.names = FALSE, quote = FALSE)
cat(seconds[["elapsed"]])
