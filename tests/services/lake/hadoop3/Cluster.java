import java.io.File;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.hdfs.DistributedFileSystem;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.hdfs.server.datanode.DataNode;
import org.apache.hadoop.hdfs.server.namenode.NameNode;
import org.apache.hadoop.metrics2.lib.DefaultMetricsSystem;

/** A NameNode and its DataNodes in one process. Each argument is an erasure coding policy, which gets a folder. */
public class Cluster {
    static final int DATA_NODES = 5;

    public static void main(String[] policies) throws Exception {
        DefaultMetricsSystem.setMiniClusterMode(true);
        NameNode.format(configuration("namenode"));
        NameNode.createNameNode(new String[0], configuration("namenode"));
        for (int number = 0; number < DATA_NODES; number++) {
            DataNode.createDataNode(new String[0], configuration("datanode-" + number));
        }
        DistributedFileSystem files = (DistributedFileSystem) FileSystem.get(configuration("client"));
        while (files.getDataNodeStats().length < DATA_NODES) {
            Thread.sleep(200);
        }
        files.setPermission(new Path("/"), new FsPermission("777"));
        for (String policy : policies) {
            files.enableErasureCodingPolicy(policy);
            files.mkdirs(new Path("/" + policy));
            files.setErasureCodingPolicy(new Path("/" + policy), policy);
        }
        System.out.println("The cluster is ready");
    }

    static Configuration configuration(String folder) {
        Configuration configuration = new HdfsConfiguration();
        configuration.set("hadoop.tmp.dir", new File(folder).getAbsolutePath());
        return configuration;
    }
}
