//! Takes the place of `libnd4jcuda`. JavaCPP would otherwise extract and load the stock one, which is 905 MB.
